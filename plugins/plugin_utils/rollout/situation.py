"""All that one survey says about the next step of a host."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..core.check import REBOOT, blocked, effects_of
from ..core.desired import Desired
from ..core.effects import Effect
from ..core.finding import Finding, Kind, Status
from ..core.host import Host, SmiRun, Unobserved
from ..core.judge import Judgement
from ..core.subject import roles_needing_root
from ..core.waivers import Waivers
from ..platform.activity import activity_of, gpu_jobs, idle_holders, other_users
from ..platform.linux.packages import Packages
from ..subjects.cuda import cuda_starts
from ..subjects.proof.validity import proof_is_due
from ..subjects.registry import ROLES, judge
from ..subjects.run.checks import FAILED
from ..subjects.versions import limits_of
from . import acceptance
from .baseline import CUDA_STARTS, Baseline
from .claim import Change
from .steps import DRIVER

_WAIT_WITH_A_SCHEDULER = 3600


def overridden(desired: Desired, **values: Any) -> Desired:
    return replace(desired, values={**desired.values, **values})


def under_tags(desired: Desired, selected: Collection[str]) -> Desired:
    return desired if REBOOT in selected else overridden(desired, debuglab_reboot="never")


def during(desired: Desired, change: Change | None) -> Desired:
    return replace(desired, idle_holders=frozenset(change.idle_holders)) if change else desired


def _said(findings: Collection[Finding]) -> list[str]:
    reasons = ((f.why,) if f.kind is Kind.UNOBSERVED else f.faults for f in findings)
    return list(dict.fromkeys(reason for each in reasons for reason in each))


class Situation:
    def __init__(
        self, desired: Desired, host: Host, selected: Collection[str], change: Change | None
    ) -> None:
        self.desired, self.host, self.selected = during(desired, change), host, selected
        self._before = change.baseline if change and change.has_begun else None
        self.has_scheduler: bool = desired["debuglab_scheduler"] != "none"
        self.hooks: Mapping[str, str] = {k: v for k, v in (desired["debuglab_hooks"] or {}).items() if v}

    def _judge(self, desired: Desired) -> Judgement:
        if list(self.selected) == [REBOOT]:
            return replace(judge(desired, self.host, ROLES), repairs={}, deferred=[])
        return judge(desired, self.host, self.selected)

    @cached_property
    def now(self) -> Judgement:
        return self._judge(self.desired)

    @cached_property
    def when_idle(self) -> Judgement:
        """Were nobody using the host."""
        policy = self.desired["debuglab_reboot"].replace("if_idle", "always")
        as_if_idle = overridden(self.desired, debuglab_interrupt_jobs=True, debuglab_reboot=policy)
        return self._judge(as_if_idle) if self.now.obstacles else self.now

    @cached_property
    def baseline(self) -> Baseline:
        """From before the change. Until one has begun, that is now."""
        return self._before or Baseline.of(self.desired, self.host, self.now.findings)

    @property
    def boot(self) -> str:
        return self.host.system.boot_id

    @property
    def wait_seconds(self) -> int:
        if self.desired["debuglab_wait"] is not None:
            return int(self.desired["debuglab_wait"])
        return _WAIT_WITH_A_SCHEDULER if self.has_scheduler else 0

    # Who uses the host

    def _in_the_way(self, judgement: Judgement) -> list[Finding]:
        waiting = (*self.when_idle.repairs, *([REBOOT] if self.when_idle.reboot_for else []))
        return [finding for change in waiting for finding in judgement.obstacles.get(change, ())]

    def _users(self, desired: Desired) -> list[str]:
        try:
            return gpu_jobs(desired, self.host) + other_users(desired, self.host)
        except Unobserved as reason:
            return [str(reason)]

    @cached_property
    def users(self) -> list[str]:
        """Jobs and people, or why they can't be seen."""
        return self._users(self.desired)

    @property
    def jobs(self) -> list[str]:
        """Those that are seen, and that the inventory protects."""
        with suppress(Unobserved):
            return [] if self.desired["debuglab_interrupt_jobs"] else gpu_jobs(self.desired, self.host)
        return []

    @property
    def obstacles(self) -> list[str]:
        """Who is in the way of what could otherwise be done."""
        return _said(self._in_the_way(self.now))

    @cached_property
    def lasting_obstacles(self) -> list[str]:
        """Those that no drain can clear."""
        if not self.has_scheduler:
            # A hook may end any job, but does not bring back a GPU that can't be seen.
            return _said([f for f in self._in_the_way(self.now) if f.status is Status.UNKNOWN])
        drained = replace(self.desired, as_if_drained=True)
        reasons = _said(self._in_the_way(self._judge(drained)))
        if self.ends_in_reboot and self.may_reboot and self.desired["debuglab_reboot"] == "if_idle":
            reasons += self._users(drained)
        return list(dict.fromkeys(reasons))

    @property
    def idle_holders(self) -> tuple[str, ...]:
        """As last seen, since only a working nvidia-smi can tell them from jobs."""
        with suppress(Unobserved):
            if self.host.read(SmiRun).smi:
                return tuple(sorted(idle_holders(self.host)))
        return tuple(sorted(self.desired.idle_holders))

    # The reboot

    @property
    def may_reboot(self) -> bool:
        """Whether the reboot is ours to make."""
        is_machine = self.host.system.environment not in ("container", "wsl")
        return is_machine and self.desired["debuglab_reboot"] != "never" and not self.desired.is_controller

    @property
    def ends_in_reboot(self) -> bool:
        judgement = self.when_idle
        is_pending = bool(judgement.reboot_for or judgement.obstacles.get(REBOOT)) and not self.now.refused
        return is_pending or any(Effect.NEEDS_REBOOT in effects_of(due) for due in judgement.repairs.values())

    @property
    def driver_awaits_reboot(self) -> bool:
        return any(f.status is Status.PENDING and f.id.startswith("driver.") for f in self.now.findings)

    @property
    def modes_await_reboot(self) -> bool:
        return any(m.current != m.pending for gpu in self.host.gpus_seen for m in (gpu.ecc, gpu.mig))

    @property
    def is_booting(self) -> bool:
        with suppress(Unobserved):
            return bool(self.baseline.missing_agents(self.host)) or activity_of(self.host).is_booting
        return False

    # The work

    @property
    def needs_claim(self) -> bool:
        """One folder of a user's own needs none, and no root to write it."""
        return bool(roles_needing_root(self.desired, self.host.family)) and self.host.system.privileged

    @property
    def can_have_journal(self) -> bool:
        """Only a driver that answers is worth going back to."""
        is_linux = self.host.family == "linux" and self.needs_claim
        return is_linux and bool(self.baseline.driver) and not self.desired.removes(DRIVER)

    @property
    def packages(self) -> str:
        with suppress(Unobserved):
            listing = sorted((p.name, p.version, p.unfinished) for p in self.host.read(Packages).installed)
            return hashlib.sha256(repr(listing).encode()).hexdigest()
        return ""

    @cached_property
    def toolkit_needs_new_driver(self) -> bool:
        toolkit = self.desired.version("cuda_toolkit_version")
        if not toolkit or DRIVER not in self.when_idle.repairs:
            return False
        return bool(
            limits_of(overridden(self.desired, nvidia_driver_managed=False), self.host).objection(toolkit)
        )

    @cached_property
    def proof_due(self) -> bool:
        return "verify" in self.selected and not self.now.refused and proof_is_due(self.desired, self.host)

    # The evidence

    @cached_property
    def expects_cuda(self) -> bool:
        return acceptance.expects_cuda(self.desired, self.host, self.baseline)

    @property
    def refusal(self) -> Finding | None:
        """Of a change that touches the GPUs, if no kernel could be run after it."""
        # The module's options say who may open the devices.
        sets_rights = any(
            f.id == "driver.module_options" and f.status is not Status.OK for f in self.now.findings
        )
        why = self.expects_cuda and acceptance.why_untestable(self.desired, self.host, sets_rights)
        expected = "a user who can run a kernel after the change"
        return FAILED.complete(blocked(expected, why, why="Nothing was changed.")) if why else None

    @property
    def cuda_fault(self) -> str | None:
        """None only if CUDA was seen to start. A waiver makes no difference."""
        if cuda_starts(self.host):
            return None
        found = next((finding for finding in self.now.findings if finding.id == CUDA_STARTS), None)
        return found.found if found else "CUDA was not seen to start"

    @cached_property
    def harm(self) -> list[str]:
        """What worked before the change, and is not seen to work now."""
        if not self._before:
            return []
        found = list(self._before.harm(self.desired, self.host, self.now.findings))
        if not found and self._before.cuda_started and self.expects_cuda and self.cuda_fault:
            return [self.cuda_fault]
        return found

    @cached_property
    def sickness(self) -> list[str]:
        """The faults in the GPUs' health."""
        waivers = Waivers.in_force(self.desired, self.host)
        return [
            f"{finding.id}: {finding.found}"
            for finding in self.now.findings
            if finding.status is Status.BLOCKED and finding.kind is Kind.GPU and not waivers.cover(finding)
        ]

    @cached_property
    def planned_test(self) -> acceptance.KernelTest:
        return acceptance.plan_test(self.desired, self.host, self.baseline)
