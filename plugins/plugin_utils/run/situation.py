"""All that one survey says about the next step of a host."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.check import REBOOT
from ..core.desired import Desired
from ..core.finding import Finding, Status
from ..core.host import Host, Unobserved
from ..core.judge import Judgement
from ..platform.activity import activity_of, gpu_jobs, other_users
from ..subjects.proof.validity import proof_is_due
from ..subjects.registry import ROLES, judge
from ..subjects.versions import limits_of
from .baseline import Baseline, Harm

DRIVER = "nvidia_driver"
# Stands for the repair that puts the old driver back.
_ROLLBACK = Finding("driver.version", Status.DRIFT, "the old driver", "another")


@dataclass(frozen=True)
class Situation:
    now: Judgement
    when_idle: Judgement  # were nobody using the host
    users: list[str] = field(default_factory=list)  # jobs and people, or why they can't be seen
    proof_due: bool = False
    has_scheduler: bool = False
    hooks: Mapping[str, str] = field(default_factory=dict)
    harm: list[Harm] = field(default_factory=list)
    driver_moved: bool = False
    can_roll_back: bool = False
    toolkit_needs_new_driver: bool = False
    is_booting: bool = False  # harm may yet pass by itself

    @property
    def driver_awaits_reboot(self) -> bool:
        return any(f.status is Status.PENDING and f.id.startswith("driver.") for f in self.now.findings)

    @property
    def obstacles(self) -> str:
        """Who is in the way of what could otherwise be done."""
        waiting = (*self.when_idle.repairs, *([REBOOT] if self.when_idle.reboot_for else []))
        reasons = (
            finding.why if finding.status is Status.UNKNOWN else finding.found.removeprefix("deferred: ")
            for change in waiting
            for finding in self.now.obstacles.get(change, ())
        )
        return "; ".join(dict.fromkeys(part for reason in reasons for part in reason.split("; ")))


def overridden(desired: Desired, **values: Any) -> Desired:
    return replace(desired, values={**desired.values, **values})


def under_tags(desired: Desired, selected: Collection[str]) -> Desired:
    return desired if REBOOT in selected else overridden(desired, debuglab_reboot="never")


def _as_if_idle(desired: Desired) -> Desired:
    policy = "always" if desired["debuglab_reboot"] == "if_idle" else desired["debuglab_reboot"]
    return overridden(desired, debuglab_interrupt_jobs=True, debuglab_reboot=policy)


def _judge(desired: Desired, host: Host, selected: Collection[str]) -> Judgement:
    if list(selected) == [REBOOT]:
        return replace(judge(desired, host, ROLES), repairs={}, deferred=[])
    return judge(desired, host, selected)


def _judge_rollback(desired: Desired, host: Host, baseline: Baseline) -> Judgement:
    """The old set is put back as it was, whatever the checks would add to it."""
    judgement = judge(desired, host, [DRIVER])
    is_due = baseline.driver_has_moved(host)
    is_free = not rollback_obstacles(desired, host)
    return replace(
        judgement,
        repairs={DRIVER: [_ROLLBACK]} if is_due and is_free else {},
        reboot_for=[] if is_due else judgement.reboot_for,
    )


def rollback_obstacles(desired: Desired, host: Host) -> list[str]:
    return [] if desired["debuglab_interrupt_jobs"] else gpu_jobs(desired, host)


def _toolkit_needs_new_driver(desired: Desired, host: Host) -> bool:
    toolkit = desired.version("cuda_toolkit_version")
    as_it_is = limits_of(overridden(desired, nvidia_driver_managed=False), host)
    return bool(toolkit and as_it_is.objection(toolkit))


def situation_of(
    desired: Desired,
    host: Host,
    selected: Collection[str],
    baseline: Baseline | None,
    is_rollback: bool = False,
) -> Situation:
    if baseline and is_rollback:
        desired = baseline.as_desired(desired, host)
        now, when_idle = (_judge_rollback(each, host, baseline) for each in (desired, _as_if_idle(desired)))
    else:
        now = _judge(desired, host, selected)
        when_idle = _judge(_as_if_idle(desired), host, selected) if now.obstacles else now
    is_booting = bool(baseline and baseline.missing_agents(host))
    try:
        is_booting |= activity_of(host).is_booting
        users = gpu_jobs(desired, host) + other_users(desired, host)
    except Unobserved as reason:
        users = [str(reason)]
    return Situation(
        now,
        when_idle,
        users,
        proof_due="verify" in selected and not now.refused and proof_is_due(desired, host),
        has_scheduler=desired["debuglab_scheduler"] != "none",
        hooks={name: path for name, path in (desired["debuglab_hooks"] or {}).items() if path},
        harm=list(baseline.harm(desired, host, now.findings)) if baseline else [],
        driver_moved=bool(baseline and baseline.driver_has_moved(host)),
        can_roll_back=bool(baseline and baseline.can_be_restored(desired, host)),
        toolkit_needs_new_driver=DRIVER in when_idle.repairs and _toolkit_needs_new_driver(desired, host),
        is_booting=is_booting,
    )
