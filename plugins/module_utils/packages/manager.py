"""What apt and dnf have in common."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import process

# Ending a package manager does more harm than waiting for it, so this only catches one that hangs.
_LIMIT_SECONDS = 3 * 3600
_LINES_SHOWN = 25


class PackageError(Exception):
    """A failure whose message names its cause."""


class Manager(ABC):
    # Files that the package manager makes unasked, and that outlast the packages.
    TRACES: tuple[Path, ...] = ()

    def __init__(self, work: Path, proxy: str | None, ca_bundle: Path | None) -> None:
        self.work = work
        self.ca_bundle = ca_bundle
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
    def confine_to(self, shelf: Mapping[str, str]) -> None:
        """From now on, use no repository but these files, each given by its name and its path."""

    @abstractmethod
    def prepare(self, change: Mapping[str, Any]) -> set[str]:
        """Read the repositories anew, and return names that the change will add."""

    @abstractmethod
    def apply(self, change: Mapping[str, Any]) -> None:
        """Install and remove in one transaction, then reinstall."""

    @abstractmethod
    def withdraw(self, ours: set[str]) -> None:
        """Remove these packages, but for those that some other package needs."""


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
