"""Find files of installed packages that are missing, or that ordinary users cannot access."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ...core.host import Host

_FAULT_TEXTS = {"missing": "is missing", "denied": "can't be used by ordinary users"}


@dataclass(frozen=True)
class PackageFiles:
    PROBE: ClassVar[str] = "package_files"
    faults: Mapping[str, Mapping[str, list[str]]]  # the first few paths, by package and type of fault

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(dict(raw["packages"]))


def packages_with_faults(host: Host) -> Mapping[str, Mapping[str, list[str]]]:
    """Return the missing or inaccessible files of each package.

    The result is empty if debuglab did not collect this data from the host.
    """
    return host.read(PackageFiles).faults if PackageFiles.PROBE in host.survey else {}


def _faults(host: Host, packages: Iterable[str]) -> dict[str, Mapping[str, list[str]]]:
    faults = packages_with_faults(host)
    return {name: faults[name] for name in sorted(packages) if name in faults}


def damaged_files(host: Host, packages: Iterable[str]) -> dict[str, str]:
    """Return a description of the first damaged file of each package that must be reinstalled."""
    found = {
        name: [f"{path} {words}" for kind, words in _FAULT_TEXTS.items() for path in faults.get(kind, ())]
        for name, faults in _faults(host, packages).items()
    }
    return {name: f"{phrases[0]} ({name})" for name, phrases in found.items() if phrases}


def inaccessible_folders(host: Host, packages: Iterable[str]) -> list[str]:
    """Return the folders of these packages that ordinary users cannot access.

    Reinstalling a package does not fix the permissions of its folders, because the package manager keeps the mode of an
    existing folder.
    """
    return sorted({path for faults in _faults(host, packages).values() for path in faults.get("closed", ())})
