"""How a check is declared and run."""

import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .desired import Desired
from .effects import Effect
from .finding import Finding, Kind, Status
from .host import Host, Unobserved, remembered
from .remedy import Command, gpu_option, playbook
from .subject import DECLARED
from .waivers import Waivers

LINUX, WINDOWS = ("linux",), ("windows",)
BOTH = LINUX + WINDOWS
PRESENT, ABSENT = ("present",), ("absent",)
# For `stops`, beside effects, the names of roles and the ids of checks.
EVERYTHING, REBOOT = "*", "reboot"

Findings = Iterable[Finding]
CheckFunction = Callable[[Desired, Host], Findings]


@dataclass(frozen=True)
class Check:
    id: str
    function: CheckFunction
    systems: tuple[str, ...]
    why: str
    remedy: str
    role: str | None
    needs: str | None
    states: tuple[str, ...]
    effects: tuple[Effect, ...]
    stops: tuple[str, ...]
    follows: tuple[str, ...]
    kind: Kind
    is_guard: bool

    def applies(self, desired: Desired, host: Host) -> bool:
        if host.family not in self.systems:
            return False
        return not self.needs or (
            desired.manages(self.needs) and desired[f"{self.needs}_state"] in self.states
        )

    def run(self, desired: Desired, host: Host) -> list[Finding]:
        findings = []
        try:
            for found in self.function(desired, host):
                findings.append(self.complete(found))
        except Unobserved as reason:
            if any(isinstance(reason, s.absence_causes) and desired.removes(s.role) for s in DECLARED):
                return findings
            unseen = unknown("", "not observed", why=str(reason))
            findings.append(replace(unseen, id=self.id, kind=Kind.UNOBSERVED))
        return findings

    def complete(self, finding: Finding) -> Finding:
        if finding.status is Status.OK:
            return Finding(self.id, Status.OK, finding.expected, finding.found)
        remedy = finding.remedy or ("Reboot the host." if finding.status is Status.PENDING else self.remedy)
        return replace(
            finding,
            id=self.id,
            why=finding.why or self.why,
            remedy=str(remedy).replace(gpu_option(), gpu_option(finding.indexes)),
            role=self.role or "",
            command=tuple(shlex.split(remedy)) if isinstance(remedy, Command) else (),
            kind=self.kind if finding.kind is Kind.SETTING else finding.kind,
        )


REGISTERED: list[Check] = []


def check(
    id: str,
    *,
    why: str,
    systems: tuple[str, ...] = BOTH,
    role: str | None = None,
    remedy: str = "",
    needs: str | None = None,
    states: tuple[str, ...] = PRESENT,
    effects: tuple[Effect, ...] = (),
    stops: tuple[str, ...] = (),
    follows: tuple[str, ...] = (),
    kind: Kind | None = None,
    is_guard: bool = False,
) -> Callable[[CheckFunction], CheckFunction]:
    """Declare a check. One id may have a function for each system.

    why, remedy: what `debuglab explain` says, and what a finding that brings none of its own gets.
    role: the role that repairs its `drift`.
    needs: it runs only where this role (by default `role`) is managed and in one of `states`.
    effects: what its repair, or the reboot after it, does to a host in use. They hold for the id on every system.
    stops: the changes that a `blocked` finding defers.
    follows: roles, and ids of checks. While one has an open finding that is not waived, a `blocked` here
        is its consequence, and is shown as `unknown`.
    kind: gives the reason why a host is `blocked`.
    """

    def register(function: CheckFunction) -> CheckFunction:
        advice = remedy or (playbook("provision.yml", "--tags", role) if role else "")
        about = kind or (Kind.REFUSED if EVERYTHING in stops else Kind.SETTING)
        REGISTERED.append(
            Check(
                id,
                function,
                systems,
                why,
                advice,
                role,
                needs or role,
                states,
                effects,
                stops,
                follows,
                about,
                is_guard,
            )
        )
        return function

    return register


def effects_of(findings: Iterable[Finding], roles: Collection[str] = ()) -> set[Effect]:
    """Return what happens to a host when these findings are repaired, by running these roles."""
    ids = {finding.id for finding in findings}
    of_roles = {effect for subject in DECLARED if subject.role in roles for effect in subject.effects}
    return of_roles | {effect for check in REGISTERED if check.id in ids for effect in check.effects}


def declare(id: str, *, why: str, remedy: str, kind: Kind | None = None) -> Check:
    """A finding that a run or a fleet gives rise to, rather than one survey. Its maker calls `complete`."""
    check(id, why=why, remedy=remedy, kind=kind)(lambda desired, host: ())
    return REGISTERED[-1]


# A guard is asked only when a change that it `stops` is about to be made, and `unknown` stops it too.
guard = partial(check, is_guard=True)


@remembered
def is_reported(desired: Desired, host: Host, *ids: str) -> bool:
    """Whether one of these checks has an open finding that is not waived. Only then may another leave a fault to it."""
    checks = [check for check in REGISTERED if check.id in ids and check.applies(desired, host)]
    findings = [finding for check in checks for finding in check.run(desired, host) if finding.is_open]
    return bool(findings) and not all(map(Waivers.in_force(desired, host).cover, findings))


def left_to_a_person(finding: Finding, *waived: str) -> Finding:
    """For drift whose repair would also make a change that is waived."""
    remedy = f"Fix it by hand. Or end the waiver of {' or '.join(waived)}, and let provision.yml change both."
    return (
        replace(finding, status=Status.BLOCKED, remedy=remedy) if finding.status is Status.DRIFT else finding
    )


def _finding(
    status: Status,
    expected: str,
    faults: str | Sequence[str],
    remedy: str = "",
    why: str = "",
    *,
    found: str = "",
    gpus: Iterable[str] = (),
) -> Finding:
    """People read the faults themselves, unless `found` says them in other words."""
    each = (faults,) if isinstance(faults, str) else tuple(faults)
    return Finding("", status, expected, found or "; ".join(each), why, remedy, each, tuple(gpus))


ok = partial(_finding, Status.OK)
drift = partial(_finding, Status.DRIFT)
pending = partial(_finding, Status.PENDING)
blocked = partial(_finding, Status.BLOCKED)
unknown = partial(_finding, Status.UNKNOWN)


def doubt(expected: str, faults: str | Sequence[str], remedy: str = "", why: str = "") -> Finding:
    """An `unknown` with which no host passes an audit."""
    return replace(unknown(expected, faults, remedy, why), is_doubt=True)


def drift_if(faults: Sequence[str], expected: str, otherwise: str) -> Finding:
    """`otherwise` is what the `ok` finding says."""
    return drift(expected, faults) if faults else ok(expected, otherwise)


def leftovers(faults: Sequence[str]) -> Finding:
    """For a role whose state is absent."""
    return drift_if(faults, "nothing of ours", "nothing")
