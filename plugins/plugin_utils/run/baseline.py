"""A host as it was before a change: what it is compared with afterwards, and what a rollback puts back."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..core.desired import Desired
from ..core.finding import Finding, Status
from ..core.host import Host, Unobserved
from ..core.waivers import Waivers
from ..platform.activity import activity_of, gpu_jobs, other_users
from ..platform.linux.kernel import DriverFiles
from ..subjects.driver.driver_restore import whole_set
from ..subjects.driver.driver_set import installed_module
from ..subjects.registry import all_checks
from ..subjects.repositories import driver_source

# A host that has one of these after a change does not work, even if it could not be asked before.
_OF_A_NEW_DRIVER = ("driver.", "gpu.visible")
_UNDONE_BY_ROLLBACK = ("driver.", "gpu.", "health.", "proof.")


@dataclass(frozen=True)
class Harm:
    text: str
    is_drivers: bool


@dataclass(frozen=True)
class Baseline:
    driver: str | None = None  # only one that answers
    gpus: int = 0
    ok: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    packages: dict[str, str] = field(default_factory=dict)  # the driver's
    module: str | None = None
    source: str | None = None
    scheduler_agents: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, desired: Desired, host: Host, findings: Iterable[Finding]) -> Self:
        statuses = {(finding.id, finding.status) for finding in findings}
        found = cls(
            ok=sorted(id for id, status in statuses if status is Status.OK),
            blocked=sorted(id for id, status in statuses if status is Status.BLOCKED),
            packages=_packages(host),
            scheduler_agents=_agents(host) if desired["debuglab_scheduler"] != "none" else [],
        )
        with suppress(Unobserved):
            if host.gpus:
                found = replace(found, driver=str(host.smi.driver_version), gpus=len(host.gpus))
            if found.packages:
                found = replace(found, module=installed_module(host), source=driver_source(desired, host))
        return found

    def driver_has_moved(self, host: Host) -> bool:
        return _packages(host) != self.packages

    def can_be_restored(self, desired: Desired, host: Host) -> bool:
        is_asked = desired["debuglab_rollback"] and desired.wants("nvidia_driver")
        return bool(is_asked and self.driver and self.packages and self.driver_has_moved(host))

    def missing_agents(self, host: Host) -> list[str]:
        return sorted(set(self.scheduler_agents) - set(_agents(host)))

    def harm(self, desired: Desired, host: Host, findings: Iterable[Finding]) -> Iterator[Harm]:
        if self.driver and not desired.removes("nvidia_driver"):
            yield from (Harm(text, True) for text in self._lost_gpus(host))
        guards = {check.id for check in all_checks() if check.is_guard}
        waivers = Waivers.in_force(desired, host)
        for finding in findings:
            is_new = finding.id not in (*self.blocked, *guards) and not waivers.cover(finding)
            was_sound = finding.id in self.ok or finding.id.startswith(_OF_A_NEW_DRIVER)
            if finding.status is Status.BLOCKED and is_new and was_sound:
                yield Harm(f"{finding.id}: {finding.found}", finding.id.startswith(_UNDONE_BY_ROLLBACK))
        yield from (Harm(f"{agent} no longer runs", False) for agent in self.missing_agents(host))

    def _lost_gpus(self, host: Host) -> Iterator[str]:
        try:
            if len(host.gpus) < self.gpus:
                yield f"nvidia-smi shows {len(host.gpus)} of {self.gpus} GPUs"
        except Unobserved as reason:
            yield str(reason)

    def as_desired(self, desired: Desired, host: Host) -> Desired:
        """The desired state of a rollback."""
        values: dict[str, Any] = {
            "nvidia_driver_version": self.driver,
            "nvidia_driver_module": self.module or "auto",
            "nvidia_driver_source": self.source,
        }
        # GPUs that the new driver hides can't have been given a job, so only what is seen counts here.
        with suppress(Unobserved):
            jobs = gpu_jobs(desired, host)
            # Jobs on the old module need their libraries back, and no reboot follows.
            is_old_loaded = str(host.read(DriverFiles).loaded) == self.driver
            values["debuglab_interrupt_jobs"] = (
                desired["debuglab_interrupt_jobs"] or is_old_loaded or not jobs
            )
            if desired["debuglab_reboot"] == "if_idle" and not (jobs or other_users(desired, host)):
                values["debuglab_reboot"] = "always"
        # A lock has the new driver alone.
        return replace(desired, values={**desired.values, **values}, build=None)


def _packages(host: Host) -> dict[str, str]:
    with suppress(Unobserved):
        if host.family == "linux":
            return whole_set(host)
    return {}


def _agents(host: Host) -> list[str]:
    with suppress(Unobserved):
        return list(activity_of(host).scheduler_agents)
    return []
