"""What apt and dnf have in common."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import shutil
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import process

# Ending a package manager does more harm than waiting for it, so this only catches one that hangs.
_LIMIT_SECONDS = 3 * 3600
_LINES_SHOWN = 25
LOCK_WAIT_SECONDS = 600
_FLOCK = struct.Struct("hhqqi4x")

# Each installed package's builds, by its name. Only a kernel's packages have several.
Builds = dict[str, list[str]]


class Simulation(NamedTuple):
    """The names of the packages that a transaction would add, replace and remove."""

    added: set[str]
    replaced: set[str]
    removed: set[str]


class PackageError(Exception):
    """A failure whose message names its cause."""


class Locked(PackageError):
    """Another program took the package lock first. No package was changed."""

    def __init__(self) -> None:
        super().__init__("Another program holds the package lock.")


class Manager(ABC):
    # Files that the package manager makes unasked, and that outlast the packages.
    TRACES: tuple[Path, ...] = ()
    # Whether it knows which packages a killed transaction left unfinished. If not, our ledger does.
    KEEPS_JOURNAL = True
    SUFFIX: str  # of a package's file

    def __init__(self, work: Path, proxy: str | None, ca_bundle: Path | None) -> None:
        self.work = work
        self.ca_bundle = ca_bundle
        # The options by which commands use the repositories or the files in `work`, and not the host's own.
        self.confinement: list[str] = []
        self._environment = {
            **os.environ,
            "PATH": process.search_path(),
            "LC_ALL": "C",
            "DEBIAN_FRONTEND": "noninteractive",
            # Ubuntu would otherwise restart services, and with them people's jobs.
            "NEEDRESTART_MODE": "l",
            **({"http_proxy": proxy, "https_proxy": proxy} if proxy else {}),
        }

    def attempt(self, *argv: str) -> process.Outcome:
        return process.run(argv, _LIMIT_SECONDS, self._environment)

    def run(self, *argv: str) -> str:
        rc, output = self.attempt(*argv)
        if rc != 0:
            raise PackageError(f"{argv[0]} {'hung' if rc is None else 'failed'}:\n{last_lines(output)}")
        return output

    @contextlib.contextmanager
    def own_repositories(self) -> Iterator[None]:
        """For a while, use the host's repositories as they are."""
        confinement, self.confinement = self.confinement, []
        try:
            yield
        finally:
            self.confinement = confinement

    def wait_for_lock(self) -> None:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while self.is_locked():
            if time.monotonic() > deadline:
                raise PackageError(f"Another program has held the package lock for {LOCK_WAIT_SECONDS} s.")
            time.sleep(0.2)

    def half_configured(self) -> set[str]:
        """The packages whose script has failed, where that makes every later transaction fail."""
        return set()

    def download_size(self, change: Mapping[str, Any]) -> int | None:
        """In bytes, if the manager tells it beforehand."""
        return None

    @abstractmethod
    def finish(self, names: set[str]) -> None:
        """Make the database sound again after a transaction with these packages was killed."""

    @abstractmethod
    def is_locked(self) -> bool:
        """Whether another program is changing packages."""

    @abstractmethod
    def installed(self) -> set[str]:
        """The names of all installed packages."""

    @abstractmethod
    def offers(
        self, names: Sequence[str], files: Mapping[str, bytes], url: str | None
    ) -> list[dict[str, Any]]:
        """What would be on offer with these files in place, found without changing the host.

        Names may hold *. `nvidia` in each offer says whether it comes from the repository at `url`.
        """

    @abstractmethod
    def installed_versions(self) -> list[str]:
        """Each installed package as "name version"."""

    @abstractmethod
    def closure(
        self, roots: Mapping[str, str], pin: str, files: Mapping[str, bytes], url: str | None
    ) -> list[dict[str, Any]]:
        """The files of these packages and of all their dependencies, found as `offers` are."""

    @abstractmethod
    def confine_to(self, locked_files: Mapping[str, str]) -> None:
        """From now on, use no repository but these files, each given by its name and its path."""

    @abstractmethod
    def read_repositories(
        self, files: Mapping[str, bytes], adding: Collection[str], check_mode: bool
    ) -> None:
        """From now on, use the repositories as they would be with these files and packages. Only `work` changes."""

    @abstractmethod
    def publish_index(self) -> None:
        """Let the host's own commands know what was read of the repositories."""

    @abstractmethod
    def simulate(self, change: Mapping[str, Any]) -> Simulation:
        """Raises PackageError if the change can't be made."""

    @abstractmethod
    def download(self, change: Mapping[str, Any]) -> None:
        """Into `work`. No package changes."""

    @abstractmethod
    def apply(self, change: Mapping[str, Any]) -> None:
        """Install and remove in one transaction, then reinstall. It does not wait for the lock."""

    @abstractmethod
    def builds(self) -> Builds:
        """Names are as in a Simulation. A package that is half installed has a build that no whole one has."""

    @abstractmethod
    def marks(self, names: Collection[str]) -> dict[str, list[str]]:
        """What `restore` has to set again beside the version, by name."""

    @abstractmethod
    def why_not_to_be_had(self, builds: Sequence[str], folder: Path) -> str | None:
        """Why `save_builds` could not put these installed builds into that folder."""

    @abstractmethod
    def save_builds(self, files: Mapping[str, Path]) -> None:
        """Write the file of each installed build, in one step each."""

    @abstractmethod
    def restore(self, files: Sequence[Path], wanted: Builds, marks: Mapping[str, list[str]]) -> None:
        """Install these files, and remove every other build of the wanted names. It uses no repository."""

    @abstractmethod
    def withdraw(self, ours: set[str]) -> None:
        """Remove these packages, but for those that some other package needs."""


def has_writer(lock_file: Path) -> bool:
    """Asks who holds the lock. Trying to take it could make somebody else's attempt fail."""
    try:
        with lock_file.open("rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    except FileNotFoundError:
        return False
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)


def refuse_removals(removed: Collection[str], allowed: Collection[str]) -> None:
    """A package of another architecture goes with its native twin."""
    if others := bare_names(removed) - bare_names(allowed):
        raise PackageError(
            f"No package was changed: this change would remove {', '.join(sorted(others))}, "
            "which is not part of it. Upgrade or remove that first, or keep the present version."
        )


def bare_names(names: Collection[str]) -> set[str]:
    return {name.partition(":")[0] for name in names}


def lack_of_space(size: int, folder: Path, purpose: str = "the old packages") -> str | None:
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    needed = math.ceil(size / (1 << 20))
    return f"{folder} needs {needed} MiB for {purpose}, and has {free >> 20}" if size > free else None


def last_lines(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-_LINES_SHOWN:])


def stage(files: Mapping[str, bytes], folder: Path, copy: Path) -> None:
    """Fill `copy` with a configuration folder as it would be, its key files moved beside it."""
    copy.mkdir()
    own = {path: data for path, data in files.items() if Path(path).parent == folder}
    for path, data in files.items():
        if path not in own:
            moved = copy.parent / Path(path).name
            moved.write_bytes(data)
            moved.chmod(0o644)
            own = {name: text.replace(path.encode(), bytes(moved)) for name, text in own.items()}
    present = {str(file): file.read_bytes() for file in folder.glob("*") if file.is_file()}
    for path, data in {**present, **own}.items():
        # They may hold a password.
        (copy / Path(path).name).touch(0o600)
        (copy / Path(path).name).write_bytes(data)
