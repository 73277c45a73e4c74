"""Record the state of a host before a change (the baseline), so that the host can be compared with it later."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ...module_utils.gpu_modes import FLAGS
from ..core.desired import Desired
from ..core.finding import Finding, Kind, Status
from ..core.host import Host, Unobserved
from ..core.waivers import Waivers
from ..platform.activity import activity_of
from ..subjects.cuda import cuda_starts
from ..subjects.gpu_mode import restoring_changes, state_of
from ..subjects.registry import all_checks

# After a change, a blocked check with one of these id prefixes means that the host is broken. This applies even if the
# check could not run before the change.
_DRIVER_CHECK_PREFIXES = ("driver.", "gpu.visible")
CUDA_STARTS = "driver.cuda_init"

Modes = dict[str, dict[str, Any]]  # the GPU modes, by each GPU's UUID


@dataclass(frozen=True)
class Baseline:
    driver: str | None = None  # the driver version; None if nvidia-smi did not list any GPU
    gpus: int = 0
    ok: tuple[str, ...] = ()  # the ids of the checks that passed
    blocked: tuple[str, ...] = ()
    scheduler_agents: tuple[str, ...] = ()
    boot: str = ""
    modes: Modes = field(default_factory=dict)

    @classmethod
    def of(cls, desired: Desired, host: Host, findings: Iterable[Finding]) -> Self:
        statuses = {(finding.id, _status_of(finding)) for finding in findings}
        statuses |= {(CUDA_STARTS, Status.OK)} if cuda_starts(host) else set()
        found = cls(
            ok=tuple(sorted(id for id, status in statuses if status is Status.OK)),
            blocked=tuple(sorted(id for id, status in statuses if status is Status.BLOCKED)),
            scheduler_agents=_agents(host) if desired["debuglab_scheduler"] != "none" else (),
            boot=host.system.boot_id,
        )
        with suppress(Unobserved):
            if host.gpus:
                found = replace(found, driver=str(host.smi.driver_version), gpus=len(host.gpus))
                found = replace(found, modes=_modes(host) if host.family == "linux" else {})
        return found

    @property
    def cuda_started(self) -> bool:
        return CUDA_STARTS in self.ok

    def missing_agents(self, host: Host) -> list[str]:
        return sorted(set(self.scheduler_agents) - set(_agents(host)))

    def modes_to_set(self, host: Host) -> Modes:
        """Return the GPU modes that differ from their values before the change, and that a reboot will not restore."""
        rows = [
            {"uuid": u, "mode": m, "value": v} for u, modes in self.modes.items() for m, v in modes.items()
        ]
        due: Modes = {}
        with suppress(Unobserved):
            for change in restoring_changes(host, rows):
                due.setdefault(change.gpu.uuid or "", {})[change.mode] = change.value
        return due

    def regressions(self, desired: Desired, host: Host, findings: Iterable[Finding]) -> Iterator[str]:
        """Yield a description of each thing that worked before the change and is not confirmed to work now."""
        if self.driver and not desired.removes("nvidia_driver"):
            yield from self._lost_gpus(host)
        guards = {check.id for check in all_checks() if check.is_guard}
        waivers = Waivers.in_force(desired, host)
        for finding in findings:
            is_new = finding.id not in (*self.blocked, *guards) and not waivers.cover(finding)
            should_pass = finding.id in self.ok or finding.id.startswith(_DRIVER_CHECK_PREFIXES)
            if finding.status is Status.BLOCKED and is_new and should_pass:
                yield f"{finding.id}: {finding.found}"
        yield from (f"{agent} no longer runs" for agent in self.missing_agents(host))

    def _lost_gpus(self, host: Host) -> Iterator[str]:
        try:
            if len(host.gpus) < self.gpus:
                yield f"nvidia-smi shows {len(host.gpus)} of {self.gpus} GPUs"
        except Unobserved as reason:
            yield str(reason)


def _status_of(finding: Finding) -> Status:
    """Return the status to record for `finding` before a change.

    If CUDA failed to start and the finding was marked as only a consequence of another fault, record the status
    "blocked". For example, if a user's login environment already broke CUDA, debuglab does not blame the failure on its
    own change.
    """
    is_hidden = finding.id == CUDA_STARTS and finding.kind is Kind.CONSEQUENCE
    return Status.BLOCKED if is_hidden else finding.status


def _modes(host: Host) -> Modes:
    return {
        gpu.uuid: {mode: value for mode in FLAGS if (value := state_of(host, gpu, mode).pending) is not None}
        for gpu in host.gpus
        if gpu.uuid
    }


def _agents(host: Host) -> tuple[str, ...]:
    with suppress(Unobserved):
        return activity_of(host).scheduler_agents
    return ()
