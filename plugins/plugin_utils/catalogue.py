"""Every check id that a finding can carry, for `debuglab checks`, `debuglab explain` and the manual."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from .checks import all_checks
from .checks.registry import Check
from .doctor.rules import RULES


class Listing(NamedTuple):
    id: str
    systems: tuple[str, ...]
    role: str | None
    why: str
    remedy: str


def _for_each_system(texts: Mapping[str, str]) -> str:
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return " ".join(f"On {system.capitalize()}: {text}" for system, text in texts.items())


def _listing(checks: Iterable[Check]) -> Listing:
    """An id with a function for each system is listed once."""
    by_system = dict(sorted((system, check) for check in checks for system in check.systems))
    first = next(iter(by_system.values()))
    why = _for_each_system({system: check.why for system, check in by_system.items()})
    remedy = _for_each_system({system: check.remedy for system, check in by_system.items()})
    return Listing(first.id, tuple(by_system), first.role, why, remedy)


def catalogue() -> list[Listing]:
    of_hosts = [_listing(alike) for _, alike in groupby(all_checks(), lambda check: check.id)]
    of_doctor = [Listing(id, rule.systems, None, rule.why, rule.remedy) for id, rule in RULES.items()]
    return sorted(of_hosts + of_doctor)
