"""Derive all the facts that decide a host's next step from one survey (the data collected from the host)."""

import hashlib
from collections.abc import Callable, Collection, Mapping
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
from ..platform.linux.kernel import Kernels, KernelTrial
from ..platform.linux.packages import Packages
from ..subjects.cuda import cuda_starts
from ..subjects.proof.validity import proof_is_due
from ..subjects.registry import ROLES, judge
from ..subjects.run.checks import FAILED
from ..subjects.updates import kernel_trial, new_kernel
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


def with_idle_holders(desired: Desired, change: Change | None) -> Desired:
    return replace(desired, idle_holders=frozenset(change.idle_holders)) if change else desired


def _reasons_of(findings: Collection[Finding]) -> list[str]:
    reasons = ((f.why,) if f.kind is Kind.UNOBSERVED else f.faults for f in findings)
    return list(dict.fromkeys(reason for each in reasons for reason in each))


class Situation:
    def __init__(
        self, desired: Desired, host: Host, selected: Collection[str], change: Change | None
    ) -> None:
        self.desired, self.host, self.selected = with_idle_holders(desired, change), host, selected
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
        """Return the check results and repairs that would apply if nobody were using the host."""
        policy = self.desired["debuglab_reboot"].replace("if_idle", "always")
        as_if_idle = overridden(self.desired, debuglab_interrupt_jobs=True, debuglab_reboot=policy)
        return self._judge(as_if_idle) if self.now.obstacles else self.now

    @cached_property
    def baseline(self) -> Baseline:
        """Return the host's state from before the change. If no change has begun, return the current state."""
        return self._before or Baseline.of(self.desired, self.host, self.now.findings)

    @property
    def boot(self) -> str:
        return self.host.system.boot_id

    @property
    def wait_seconds(self) -> int:
        if self.desired["debuglab_wait"] is not None:
            return int(self.desired["debuglab_wait"])
        return _WAIT_WITH_A_SCHEDULER if self.has_scheduler else 0

    # The users and jobs on the host

    def _blocking_findings(self, judgement: Judgement) -> list[Finding]:
        waiting = (*self.when_idle.repairs, *([REBOOT] if self.when_idle.reboot_for else []))
        return [finding for change in waiting for finding in judgement.obstacles.get(change, ())]

    def _users(self, desired: Desired) -> list[str]:
        try:
            return gpu_jobs(desired, self.host) + other_users(desired, self.host)
        except Unobserved as reason:
            return [str(reason)]

    @cached_property
    def users(self) -> list[str]:
        """Return the GPU jobs and other users of the host, or the reason why they can't be listed."""
        return self._users(self.desired)

    @property
    def jobs(self) -> list[str]:
        """Return the GPU jobs that debuglab found on the host.

        Return an empty list if debuglab_interrupt_jobs is true.
        """
        with suppress(Unobserved):
            return [] if self.desired["debuglab_interrupt_jobs"] else gpu_jobs(self.desired, self.host)
        return []

    @property
    def obstacles(self) -> list[str]:
        """Return descriptions of the users and jobs that block a repair or a reboot."""
        return _reasons_of(self._blocking_findings(self.now))

    @cached_property
    def lasting_obstacles(self) -> list[str]:
        """Return the reasons that would still block the change after the node was drained."""
        if not self.has_scheduler:
            # A user's hook may end any job, but it can't recover a GPU that nvidia-smi does not see.
            return _reasons_of([f for f in self._blocking_findings(self.now) if f.status is Status.UNKNOWN])
        drained = replace(self.desired, as_if_drained=True)
        reasons = _reasons_of(self._blocking_findings(self._judge(drained)))
        if self.ends_in_reboot and self.may_reboot and self.desired["debuglab_reboot"] == "if_idle":
            reasons += self._users(drained)
        return list(dict.fromkeys(reasons))

    @property
    def idle_holders(self) -> tuple[str, ...]:
        """Return the processes that have a GPU open but run no job.

        Only a working nvidia-smi can distinguish these processes from jobs. If nvidia-smi fails, return the last known
        list.
        """
        with suppress(Unobserved):
            if self.host.read(SmiRun).smi:
                return tuple(sorted(idle_holders(self.host)))
        return tuple(sorted(self.desired.idle_holders))

    # The reboot

    @property
    def may_reboot(self) -> bool:
        """Return True if debuglab is allowed and able to reboot this host."""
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

    # A new kernel

    @cached_property
    def kernel(self) -> str:
        with suppress(Unobserved):
            return self.host.read(Kernels).running.release
        return ""

    @cached_property
    def new_kernel(self) -> str | None:
        with suppress(Unobserved):
            return new_kernel(self.desired, self.host)
        return None

    @property
    def boots_new_kernel(self) -> bool:
        return bool(self.new_kernel and self.new_kernel == self.host.read(Kernels).next.release)

    @cached_property
    def kernel_trial(self) -> KernelTrial | None:
        return kernel_trial(self.host)

    @property
    def is_on_trial(self) -> bool:
        """Return True if the host runs a new kernel that is not the default yet."""
        return bool(self.kernel_trial and self.kernel_trial.release == self.kernel)

    # The changes that the host needs

    @property
    def needs_claim(self) -> bool:
        """Return True if the run must record its change on the host.

        An install into a user's own folder needs no change record, because writing the record would require root.
        """
        return bool(roles_needing_root(self.desired, self.host.family)) and self.host.system.privileged

    @property
    def can_have_journal(self) -> bool:
        """Return True if debuglab can keep rollback data for this host.

        A rollback is useful only on a Linux host whose driver worked before the change and is not being removed.
        """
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
        if self.desired.updates and not self._before:
            return False  # patch.yml leaves a host alone if no update is due
        return "verify" in self.selected and not self.now.refused and proof_is_due(self.desired, self.host)

    # Whether the host works

    @cached_property
    def expects_cuda(self) -> bool:
        # A Windows PC that had no driver loses nothing if this run leaves the driver out, or if a user's session
        # postpones the driver's reboot.
        lacks_driver = self.driver_awaits_reboot or not (DRIVER in self.selected or self.host.gpus_seen)
        if self.host.family == "windows" and not self.baseline.driver and lacks_driver:
            return False
        return acceptance.expects_cuda(self.desired, self.host, self.baseline)

    @property
    def refusal(self) -> Finding | None:
        """Return a finding that refuses a change to the GPUs, if the CUDA test kernel could not run afterwards."""
        # The kernel module's options control who may open /dev/nvidia*, so a change to them may grant that access.
        sets_rights = any(
            f.id == "driver.module_options" and f.status is not Status.OK for f in self.now.findings
        )
        why = self.expects_cuda and acceptance.why_untestable(self.desired, self.host, sets_rights)
        expected = "a user who can run a kernel after the change"
        return FAILED.complete(blocked(expected, why, why="Nothing was changed.")) if why else None

    @property
    def cuda_fault(self) -> str | None:
        """Return why CUDA does not start, or None if CUDA started when debuglab tested the host.

        Waivers are ignored. The survey of a Windows host does not start CUDA, so there only the test kernel shows that.
        """
        if self.host.family == "windows":
            return None if self.host.gpus_seen else "nvidia-smi lists no GPU"
        if cuda_starts(self.host):
            return None
        found = next((finding for finding in self.now.findings if finding.id == CUDA_STARTS), None)
        return found.found if found else "CUDA was not seen to start"

    @cached_property
    def regressions(self) -> list[str]:
        """Return each thing that worked before the change and is not confirmed to work now."""
        if not self._before:
            return []
        found = list(self._before.regressions(self.desired, self.host, self.now.findings))
        if not found and self._before.cuda_started and self.expects_cuda and self.cuda_fault:
            return [self.cuda_fault]
        return found

    def _unwaived(self, is_fault: Callable[[Finding], bool]) -> list[str]:
        waivers = Waivers.in_force(self.desired, self.host)
        return [
            f"{finding.id}: {finding.found}"
            for finding in self.now.findings
            if finding.status is Status.BLOCKED and is_fault(finding) and not waivers.cover(finding)
        ]

    @cached_property
    def health_faults(self) -> list[str]:
        """Return the GPU health faults that no waiver (an accepted exception in the inventory) covers."""
        return self.fatal_faults or self._unwaived(lambda finding: finding.kind is Kind.GPU)

    @cached_property
    def fatal_faults(self) -> list[str]:
        """Return the faults for which debuglab_health takes the host out of service."""
        acts = self.selected and self.desired.is_administered and self.desired["debuglab_health"] != "report"
        return self._unwaived(lambda finding: finding.cure is not None) if acts else []

    @cached_property
    def planned_test(self) -> acceptance.KernelTest:
        return acceptance.plan_test(self.desired, self.host, self.baseline)
