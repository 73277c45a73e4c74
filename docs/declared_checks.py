"""The catalogue's content, from the subjects' checks and the doctor's rules."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.check import Check
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks

from debuglab.cli.catalogue import Listing
from debuglab.doctor.rules import RULES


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
    return Listing(first.id, list(by_system), first.role, why, remedy)


def declared_checks() -> list[Listing]:
    of_hosts = [_listing(alike) for __, alike in groupby(all_checks(), lambda check: check.id)]
    of_doctor = [Listing(id, list(rule.systems), None, rule.why, rule.remedy) for id, rule in RULES.items()]
    return sorted(of_hosts + of_doctor)
