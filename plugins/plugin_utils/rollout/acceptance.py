"""Plan the test that runs a CUDA kernel on each GPU or MIG instance after a change, and hold its results."""

from dataclasses import dataclass, field

from ..core.desired import Desired
from ..core.host import Host, PciBus, Unobserved
from ..platform.activity import jobs_on
from ..platform.linux.systems import is_machine
from ..subjects.cuda import CudaInit
from ..subjects.gpu_mode import mig_devices, requested_modes
from .baseline import Baseline

PASSED, FAILED, BUSY, NOT_TRIED, DUE = "passed", "failed", "busy", "not tried", "due"


@dataclass(frozen=True)
class Result:
    outcome: str
    detail: str = ""


@dataclass(frozen=True)
class KernelTest:
    results: dict[str, Result] = field(default_factory=dict)  # by the UUID of each GPU or MIG instance

    def devices(self, outcome: str) -> list[str]:
        return [device for device, result in self.results.items() if result.outcome == outcome]

    def details(self, outcome: str) -> list[str]:
        return [f"{device}: {self.results[device].detail}" for device in self.devices(outcome)]

    @property
    def summary(self) -> str:
        rest = [
            f"{result.outcome} on {device}: {result.detail}"
            for device, result in self.results.items()
            if result.outcome != PASSED
        ]
        return "; ".join(
            [f"a kernel ran on {len(self.devices(PASSED))} of {len(self.results)} devices", *rest]
        )

    def with_busy_devices(self, jobs: list[str]) -> "KernelTest":
        """Return a copy in which every untested device counts as busy, if the scheduler reports any `jobs`."""
        busy = Result(BUSY, f"the node runs {', '.join(jobs)}")
        return KernelTest(self.results | dict.fromkeys(self.devices(DUE) if jobs else (), busy))

    def completed(self, results: dict[str, Result]) -> "KernelTest":
        """Return a copy of this CUDA kernel test that includes `results`, the result of each tested device.

        A device that needed the test but has no result counts as failed.
        """
        no_result = Result(FAILED, "the test gave no result")
        return KernelTest(
            self.results | {device: results.get(device, no_result) for device in self.devices(DUE)}
        )


def expects_cuda(desired: Desired, host: Host, baseline: Baseline) -> bool:
    """Return True if CUDA must work directly on the host. With the GPU Operator, only containers get CUDA."""
    if desired.removes("nvidia_driver") or host.system.has_gpu_operator:
        return False
    return bool(
        baseline.driver or (desired.wants("nvidia_driver") and is_machine(host) and host.read(PciBus).gpus)
    )


def why_untestable(desired: Desired, host: Host, may_open_devices: bool) -> str | None:
    """Return why the test user could not run a CUDA kernel after any change, or None if no reason is known."""
    try:
        run, named = host.read(CudaInit), desired["verify_user"]
    except Unobserved:
        return None
    if named and named != "root" and run.user not in (named, "this user", ""):
        return f"verify_user is {named}, who is no user of this host"
    if run.starts_for_root and not may_open_devices:
        return (
            f"CUDA gives root a GPU, but not {run.user}. Name in verify_user a user who may open /dev/nvidia*"
        )
    return None


def plan_test(desired: Desired, host: Host, baseline: Baseline) -> KernelTest:
    results = {}
    for gpu in host.gpus_seen:
        uuid, before = gpu.uuid or gpu.label, baseline.modes.get(gpu.uuid or "", {})
        intended = requested_modes(desired, host, gpu).get("compute_mode") or before.get("compute_mode")
        jobs = [] if desired["debuglab_interrupt_jobs"] else jobs_on(desired, host, gpu)
        if gpu.compute_mode == intended == "prohibited":
            results[uuid] = Result(NOT_TRIED, "its compute mode is prohibited, which allows no context")
        elif gpu.mig.current and not gpu.mig_devices:
            was_already_empty = before.get("mig", True) is True and not requested_modes(
                desired, host, gpu
            ).get("mig")
            results[uuid] = Result(
                NOT_TRIED if was_already_empty else FAILED, "it is in MIG mode with no instance"
            )
        elif jobs:
            results[uuid] = Result(BUSY, f"it runs {', '.join(jobs)}")
        else:
            try:
                results |= dict.fromkeys(mig_devices(host, gpu) or [uuid], Result(DUE))
            except Unobserved as reason:
                results[uuid] = Result(FAILED, str(reason))
    return KernelTest(results)
