"""The installed packages of a Linux host, its repositories, and the packages that are available from them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ....module_utils.shapes import load
from ...core.host import Host, cached_per_host
from ...core.version import Version

_DRIVER_NAME = re.compile(r"nvidia|^cuda-drivers|^libcuda|^libnv|^libxnvctrl", re.IGNORECASE)
_DRIVER_VERSION = re.compile(r"(?:[0-9]+:)?([3-9][0-9]{2}(?:\.[0-9]{1,4}){1,2})-")
# These packages have a driver's version number, but they are not part of the driver.
PINNING = "nvidia-driver-pinning-"
_SELECTORS = (PINNING, "nvidia-driver-local-repo", "nvidia-detect")
# Debian and Ubuntu build these packages separately from the driver, or allow several versions at the same time.
_COMPANION = re.compile(
    r"nvidia-(settings|modprobe|persistenced|xconfig|firmware-.*\.)|libxnvctrl", re.IGNORECASE
)
_FABRIC = re.compile(r"fabric-?manager|nscq|fmdrv")


def is_companion(name: str) -> bool:
    return bool(_COMPANION.match(name))


def is_fabric(name: str) -> bool:
    return bool(_FABRIC.search(name))


def driver_version(name: str, version: str) -> Version | None:
    """Return the version of the driver that the package belongs to, or None if it is not a driver package."""
    match = _DRIVER_VERSION.match(version)
    if match and _DRIVER_NAME.search(name) and not name.startswith(_SELECTORS):
        return Version.parse(match[1])
    return None


@dataclass(frozen=True)
class Package:
    name: str  # includes a foreign architecture, as in libnvidia-compute-580:i386
    version: str
    driver: Version | None
    held: bool
    unfinished: bool
    maintainer: str
    in_nvidia_index: bool | None  # None if apt has no package index for NVIDIA's repository
    key: str | None  # the id of the key that signed an rpm
    # True for an empty package that has one driver's version number but installs a different driver.
    transitional: bool = False


@dataclass(frozen=True)
class Packages:
    PROBE: ClassVar[str] = "packages"
    installed: tuple[Package, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            tuple(
                Package(
                    row["name"],
                    row["version"],
                    None if row.get("transitional") else driver_version(row["name"], row["version"]),
                    row.get("held", False),
                    row.get("unfinished", False),
                    row.get("maintainer", ""),
                    row.get("in_nvidia_index"),
                    row.get("key"),
                    row.get("transitional", False),
                )
                for row in raw
            )
        )

    @property
    def names(self) -> set[str]:
        """Return the names of the packages that are completely installed."""
        return {package.name for package in self.installed if not package.unfinished}


@cached_per_host
def driver_packages(host: Host) -> list[Package]:
    """Return all installed packages that belong to an NVIDIA driver."""
    return [package for package in host.read(Packages).installed if package.driver]


@cached_per_host
def core_packages(host: Host) -> list[Package]:
    """Return the installed driver packages that must all have the same version."""
    return [p for p in driver_packages(host) if not is_companion(p.name) and not is_fabric(p.name)]


@dataclass(frozen=True)
class Repository:
    file: str
    url: str
    key: str
    suite: str = ""
    components: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] | None = None  # None if the signing key is not in a separate file
    unchecked: bool = False


@dataclass(frozen=True)
class Repositories:
    PROBE: ClassVar[str] = "repositories"
    enabled: tuple[Repository, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(tuple(load(list[Repository], raw)))


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    nvidia: bool
    conflicts: Sequence[str] = ()  # this package conflicts with every version of these packages

    @property
    def driver(self) -> Version | None:
        return driver_version(self.name, self.version)


@dataclass(frozen=True)
class HostCompiler:
    newest: int | None  # the newest gcc that the toolkit accepts
    linked: bool  # True if the toolkit has a link to its own host compiler
    linked_major: int | None


@dataclass(frozen=True)
class Compilers:
    PROBE: ClassVar[str] = "compilers"
    system: int | None
    toolkits: dict[str, HostCompiler]
    default: str | None  # the folder that /usr/local/cuda points to
    default_is_alternative: bool
    # The path and release of the `nvcc` that a login shell finds, or None if the survey did not see them.
    at_login: Mapping[str, str] | None = None
