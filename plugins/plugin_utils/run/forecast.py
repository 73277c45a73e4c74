"""A host's `plan` in the report of --check."""

from collections.abc import Iterator
from typing import Any

from ..core.check import REBOOT
from ..core.desired import Desired
from ..core.finding import Finding
from ..subjects.idle.changes import END_IN_REBOOT, SCHEDULER_FOLLOWS
from .situation import Situation


def _change(role: str, due: list[Finding]) -> str:
    version = next((finding for finding in due if finding.id == "driver.version"), None)
    return f"{role}: {version.found} -> {version.expected}" if version else f"{role}: {_ids(due)}"


def _ids(due: list[Finding]) -> str:
    return ", ".join(dict.fromkeys(finding.id for finding in due))


def _reasons(desired: Desired, now: Situation, needs_reboot: bool, may_reboot: bool) -> Iterator[str]:
    yield now.obstacles
    for role in now.when_idle.deferred:
        yield from (f"{finding.id}: {finding.found}" for finding in now.when_idle.obstacles[role])
    if needs_reboot and not may_reboot:
        yield "the reboot is left to you"
    elif needs_reboot and desired["debuglab_reboot"] == "if_idle":
        yield from now.users


def forecast(desired: Desired, now: Situation) -> dict[str, Any]:
    repairs = now.when_idle.repairs
    is_pending = bool(now.when_idle.reboot_for or now.when_idle.obstacles.get(REBOOT)) and not now.now.refused
    needs_reboot = is_pending or any(f.id in END_IN_REBOOT for due in repairs.values() for f in due)
    may_reboot = desired["debuglab_reboot"] != "never" and not desired.is_controller
    reasons = (
        part
        for reason in _reasons(desired, now, needs_reboot, may_reboot)
        for part in reason.split("; ")
        if part
    )
    ids = {finding.id for due in repairs.values() for finding in due}
    notes = [
        note for id, note in SCHEDULER_FOLLOWS.get(desired["debuglab_scheduler"], {}).items() if id in ids
    ]
    return {
        "roles": list(repairs),
        "reboot": needs_reboot and may_reboot,
        "deferred": "; ".join(dict.fromkeys(reasons)) or None,
        "batch": None,
        "changes": [_change(role, due) for role, due in repairs.items()] + notes,
    }
