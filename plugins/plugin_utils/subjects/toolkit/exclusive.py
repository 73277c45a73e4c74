"""Find the installed CUDA releases that the inventory does not list, which cuda_toolkit_exclusive removes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ....module_utils.shapes import load
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from .toolkit_packages import default_release, extra_releases, from_nvidia, from_packages, installed_releases


@dataclass(frozen=True)
class Release:
    packages: Sequence[str]
    needed_by: Sequence[str]  # other installed packages that depend on this release
    users: Sequence[str]  # running processes that use this release


@dataclass(frozen=True)
class Unlisted:
    PROBE: ClassVar[str] = "unlisted_releases"
    releases: Mapping[str, Release]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(load(dict[str, Release], raw))


def is_wanted(desired: Desired) -> bool:
    return desired.wants("cuda_toolkit") and bool(desired["cuda_toolkit_exclusive"])


def is_possible(desired: Desired) -> bool:
    return from_packages(desired) and from_nvidia(desired)


def listed_releases(desired: Desired) -> list[str] | None:
    """Return the CUDA releases that the inventory lists, so that debuglab can search the host for other releases.

    Return None if cuda_toolkit_exclusive is off, or can't be applied with the inventory's other settings.
    """
    if not (is_wanted(desired) and is_possible(desired)):
        return None
    default = desired.version("cuda_toolkit_version")
    return [str(release) for release in (*([default.release] if default else ()), *extra_releases(desired))]


def surplus(desired: Desired, host: Host) -> dict[str, Release] | None:
    """Return the installed CUDA releases that the inventory does not list.

    Return None until every listed release works, so that no release is removed before its replacement is installed.
    """
    if listed_releases(desired) is None or not (default := default_release(desired, host)):
        return None
    if not set(extra_releases(desired)) <= set(installed_releases(desired, host)):
        return None
    return {name: release for name, release in host.read(Unlisted).releases.items() if name != str(default)}


def removable(desired: Desired, host: Host) -> list[str]:
    with suppress(Unobserved):
        found = surplus(desired, host) or {}
        return [name for name, release in found.items() if not (release.users or release.needed_by)]
    return []
