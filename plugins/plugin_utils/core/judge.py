"""Run the checks on one host, and work out its verdict and the changes that may be made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from .check import EVERYTHING, REBOOT, Check, effects_of
from .desired import Desired
from .finding import Finding, Kind, Status
from .host import Host
from .waivers import Waivers

Checked = list[tuple[Check, Finding]]


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    repairs: dict[str, list[Finding]]  # the drift of each role that may run, in the roles' order
    reboot_for: list[Finding]  # what a reboot would finish, if one is allowed
    obstacles: dict[str, list[Finding]]  # for each role, and for the reboot: what is in its way
    deferred: list[str]  # the roles that have drift, and something in their way
    refused: bool  # whether something forbids every change


def judge_by(all_checks: Iterable[Check], desired: Desired, host: Host, changing: Sequence[str]) -> Judgement:
    """`changing` names the roles that the caller means to run, in their order; an audit names none.

    A waived finding starts no change, but is still an obstacle. It hides no other finding.
    """
    checks = [check for check in all_checks if check.applies(desired, host)]
    checked = [(c, finding) for c in checks if not c.is_guard for finding in c.run(desired, host)]
    waivers = Waivers.in_force(desired, host)
    checked = _discount_consequences(checked, waivers)
    counted = [(check, finding) for check, finding in checked if not waivers.cover(finding)]
    wanted: dict[str, list[Finding]] = {
        role: [finding for check, finding in counted if check.role == role and finding.status is Status.DRIFT]
        for role in changing
    }
    if wanted:
        # A reboot is part of a role's work, so one that --tags left out asks for none.
        ours = [finding for check, finding in counted if check.needs is None or check.needs in wanted]
        wanted[REBOOT] = [finding for finding in ours if finding.status is Status.PENDING]
    for role in (role for role in changing if wanted[role]):
        # A role that runs repairs its waived drift too, so the guards have to know of that.
        wanted[role] = [f for check, f in checked if check.role == role and f.status is Status.DRIFT]
    for guard in checks:
        if guard.is_guard and any(due and _stops(guard, change, due) for change, due in wanted.items()):
            checked += [(guard, finding) for finding in guard.run(desired, host)]

    stoppers = [
        (check, finding)
        for check, finding in checked
        if finding.status is Status.BLOCKED or (check.is_guard and finding.status is not Status.OK)
    ]
    obstacles = {
        change: reasons
        for change, due in wanted.items()
        if (reasons := [finding for check, finding in stoppers if _stops(check, change, due)])
    }
    free = {change: due for change, due in wanted.items() if due and change not in obstacles}
    reboot_for = free.pop(REBOOT, [])
    deferred = [role for role in obstacles if role != REBOOT and wanted[role]]
    refused = any(EVERYTHING in check.stops for check, __ in stoppers)
    return Judgement([finding for __, finding in checked], free, reboot_for, obstacles, deferred, refused)


def _stops(check: Check, change: str, due: list[Finding]) -> bool:
    names = (EVERYTHING, change, *(finding.id for finding in due), *effects_of(due, [change]))
    return any(name in check.stops for name in names)


def _discount_consequences(checked: Checked, waivers: Waivers) -> Checked:
    causes = [
        (check, finding) for check, finding in checked if finding.is_open and not waivers.cover(finding)
    ]

    def discounted(check: Check, finding: Finding) -> Finding:
        ids = [cause.id for cause, __ in causes if cause.id in check.follows or cause.needs in check.follows]
        if finding.status is not Status.BLOCKED or not ids:
            return finding
        why = f"It may follow from {', '.join(dict.fromkeys(ids))}. Fix that first."
        return replace(finding, status=Status.UNKNOWN, why=why, remedy="", command=(), kind=Kind.CONSEQUENCE)

    return [(check, discounted(check, finding) if check.follows else finding) for check, finding in checked]


def verdict_of(findings: Sequence[Finding]) -> str:
    """`conforms` needs every check passed, so what nobody could observe needs a person: `blocked`."""
    statuses = {finding.status for finding in findings}
    if Status.BLOCKED in statuses or any(finding.is_doubt for finding in findings):
        return "blocked"
    if statuses & {Status.DRIFT, Status.PENDING}:
        return "drifted"
    if any((finding.id, finding.status) == ("proof.breakpoint", Status.OK) for finding in findings):
        return "proven"
    unseen = any(f.status is Status.UNKNOWN and not f.id.startswith("proof.") for f in findings)
    return "blocked" if unseen else "conforms"
