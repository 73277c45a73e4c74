"""Find out whether apt or dnf keeps packages at their versions, because of debuglab's hold or any other setting."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any, ClassVar, Self

from ...core.host import Host
from .packages import Package, driver_version

# apt's priority for the installed version. apt does not upgrade to a version that has a lower priority.
_INSTALLED_PRIORITY = 100


@dataclass(frozen=True)
class Build:
    version: str
    priority: int
    unpinned: int  # the priority that this version gets from its repositories, without any pin
    is_installed: bool


@dataclass(frozen=True)
class Holds:
    PROBE: ClassVar[str] = "holds"
    # The apt preference files, other than debuglab's, that name an NVIDIA package or a kernel package.
    pins: tuple[str, ...] = ()
    policy: Mapping[str, list[Build]] | None = None
    locks_off: tuple[str, ...] = ()  # the files that stop dnf from reading its version locks
    excluded: tuple[str, ...] = ()

    @classmethod
    def parse(cls, raw: Any) -> Self:
        policy: dict[str, list[Build]] = {}
        for name, table in re.findall(r"(?m)^(\S+):\n((?: .*\n?)*)", raw.get("policy", "")):
            policy[name] = [
                Build(version, int(priority), max(map(int, sources.split())), bool(mark.strip()))
                for mark, version, priority, sources in re.findall(
                    r"(?m)^ (\*\*\*|   ) (\S+) (-?[0-9]+).*\n((?: {7,}-?[0-9]+\n?)+)", table
                )
            ]
        return cls(
            tuple(raw.get("pins", ())),
            policy or None,
            tuple(raw.get("locks_off", ())),
            tuple(raw.get("excluded", ())),
        )


def _holds(host: Host) -> Holds:
    return host.read(Holds) if Holds.PROBE in host.survey else Holds()


def _is_pinned(package: Package, builds: list[Build]) -> bool:
    """Return True if an apt pin keeps the package at its installed version.

    If the package stays at its version only because no newer driver has been published yet, return False.
    """
    installed = next((build for build in builds if build.is_installed), None)
    if installed is None:
        return False
    others = [
        build.priority
        for build in builds
        if not build.is_installed
        and (not package.driver or driver_version(package.name, build.version) != package.driver)
    ]
    if (
        installed.priority < _INSTALLED_PRIORITY
    ):  # If the pin forbids every version, apt keeps the installed version.
        return all(priority < 0 for priority in others)
    if others and max(others) < _INSTALLED_PRIORITY:
        return True
    return installed.priority > max([installed.unpinned, *others])


def _not_held(packages: Sequence[Package], policy: Mapping[str, list[Build]]) -> list[str]:
    return [p.name for p in packages if not (p.held or _is_pinned(p, policy.get(p.name, [])))]


def held_by_others(host: Host, packages: Sequence[Package]) -> str | None:
    """Return the names of the files, not written by debuglab, that hold all these packages at their versions.

    The result is empty or None if no configuration file, other than debuglab's, holds all the packages. The packages
    may also be held by a file that debuglab wrote.
    """
    holds = _holds(host)
    if packages and all(any(fnmatch(package.name, glob) for glob in holds.excluded) for package in packages):
        return "/etc/dnf/dnf.conf"
    is_pinned = packages and holds.policy and not _not_held(packages, holds.policy)
    return " and ".join(holds.pins) if is_pinned else None


def overridden(host: Host, packages: Sequence[Package]) -> str | None:
    """Return the reason why debuglab's existing hold on these packages has no effect, or None if the hold works."""
    holds = _holds(host)
    if holds.locks_off and not held_by_others(host, packages):
        return f"{holds.locks_off[0]} keeps dnf from reading the version locks"
    if holds.policy and (not_held := _not_held(packages, holds.policy)):
        return (
            f"a pin in {' or '.join(holds.pins)} wins over ours, and lets apt replace {', '.join(not_held)}"
        )
    return None
