"""What is left, for an ordinary user, of the files that packages installed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ...core.host import Host

_WORDS = {"missing": "is missing", "denied": "can't be used by ordinary users"}


@dataclass(frozen=True)
class PackageFiles:
    PROBE: ClassVar[str] = "package_files"
    faults: Mapping[str, Mapping[str, list[str]]]  # by package and kind, the first few paths

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(dict(raw["packages"]))


def packages_with_faults(host: Host) -> Mapping[str, Mapping[str, list[str]]]:
    """Empty where the survey left this probe out."""
    return host.read(PackageFiles).faults if PackageFiles.PROBE in host.survey else {}


def _faults(host: Host, packages: Iterable[str]) -> dict[str, Mapping[str, list[str]]]:
    faults = packages_with_faults(host)
    return {name: faults[name] for name in sorted(packages) if name in faults}


def damaged_files(host: Host, packages: Iterable[str]) -> dict[str, str]:
    """For each package that must be installed again, what is wrong with it."""
    found = {
        name: [f"{path} {words}" for kind, words in _WORDS.items() for path in faults.get(kind, ())]
        for name, faults in _faults(host, packages).items()
    }
    return {name: f"{phrases[0]} ({name})" for name, phrases in found.items() if phrases}


def closed_folders(host: Host, packages: Iterable[str]) -> list[str]:
    """Installing again does not open these: a package manager keeps the mode of a folder that it finds."""
    return sorted({path for faults in _faults(host, packages).values() for path in faults.get("closed", ())})
