"""Lists the CUDA toolkit releases installed from NVIDIA's packages, and the packages and processes that use them."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
from collections.abc import Collection
from pathlib import Path

from . import process

# This matches the packages of one toolkit release. It leaves out `cuda-12-8` and `cuda-runtime-12-8`, because without
# them autoremove might remove the driver. It also leaves out cuDNN, and `cuda-compat-12-8`, which is a driver
# library.
_PART = re.compile(
    r"(?!cuda-(?:runtime|compat)-|libcudnn)(?:cuda-[a-z]|libcu|libnpp|libnv|gds-tools).*?"
    r"-(\d\d)-(\d\d?)(?:-config-common)?"
)
_DPKG_FORMAT = "${db:Status-Status}\t${Package}\t${Depends}, ${Pre-Depends}\n"
_SECONDS = 60


def folder_of(release: str) -> Path:
    return Path(f"/usr/local/cuda-{release}")


def _output(*argv: str) -> str:
    rc, output = process.run(argv, _SECONDS)
    if rc != 0:
        raise OSError(f"{argv[0]} failed: {output.strip()[-300:]}")
    return output


class Installed:
    def __init__(self, uses_rpm: bool) -> None:
        self.uses_rpm = uses_rpm
        if uses_rpm:
            names = _output("rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", "%{NAME}\n").split()
            self._depends = dict.fromkeys(names, "")
        else:
            listing = _output("dpkg-query", "--show", f"--showformat={_DPKG_FORMAT}")
            self._depends = dict(re.findall(r"(?m)^(?!not-installed|config-files)\S+\t(\S+)\t(.*)", listing))

    def by_release(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for match in filter(None, map(_PART.fullmatch, sorted(self._depends))):
            found.setdefault(f"{match[1]}.{match[2]}", []).append(match[0])
        return found

    def dependents_of(self, names: Collection[str]) -> list[str]:
        """Return the other installed packages that depend on any of the named packages."""
        if self.uses_rpm:
            rpm_output = process.run(["rpm", "--erase", "--test", *names], _SECONDS).output
            return sorted(set(re.findall(r"is needed by \(installed\) (\S+)", rpm_output)))
        return sorted(
            other
            for other, depends in self._depends.items()
            if other not in names and not set(re.findall(r"[a-z0-9][a-z0-9+.-]+", depends)).isdisjoint(names)
        )


def users_of(release: str) -> list[str]:
    """Return the processes that use a CUDA toolkit release.

    A process counts if the release's folder appears in its memory maps, open files, working directory or environment.
    """
    folders = {str(folder_of(release)), str(folder_of(release).resolve())}
    named = re.compile(rf"(?:{'|'.join(map(re.escape, folders))})(?![\w.])")
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if int(entry.name) != os.getpid() and named.search(_traces(entry)):
                found.append(_described(entry))
    return found


def _traces(entry: Path) -> str:
    traces = [(entry / name).read_text(errors="replace") for name in ("maps", "environ")]
    for link in (entry / "cwd", *(entry / "fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):
            traces.append(str(link.readlink()))
    return "\n".join(traces)


def _described(entry: Path) -> str:
    owner = str(uid := entry.stat().st_uid)
    with contextlib.suppress(KeyError):
        owner = pwd.getpwuid(uid).pw_name
    return f"{(entry / 'comm').read_text(errors='replace').strip()} (pid {entry.name}, {owner})"
