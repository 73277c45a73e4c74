"""Whether there is a GPU, and whether a debugger can stop it."""

from collections.abc import Callable, Iterable

from ...core.check import Findings, blocked, check, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind, Status
from ...core.host import Host, PciBus, SmiRun
from ...core.remedy import playbook
from ...core.smi import Gpu


def for_each_gpu(gpus: Iterable[Gpu], judge_one: Callable[[Gpu], Finding | None]) -> Findings:
    """Judge each GPU, and give those with the same result one finding. None skips a GPU."""
    alike: dict[Finding, list[str]] = {}
    for gpu in gpus:
        if finding := judge_one(gpu):
            alike.setdefault(finding, []).append(str(gpu.index))
    for finding, indexes in alike.items():
        yield finding.on_gpus(indexes)


def debugging_wanted(desired: Desired) -> bool:
    return desired.wants("nsight") or desired["verify_proof"] == "required"


def _expects_gpu(desired: Desired, host: Host) -> bool:
    is_asked = any(map(desired.wants, ("nvidia_driver", "gpu_mode", "gpu_containers")))
    return is_asked or bool(desired["verify_gpu_count"] or desired["verify_gpus"] or host.read(SmiRun).path)


@check(
    "gpu.present",
    kind=Kind.REFUSED,
    why="This host has NVIDIA's driver, or the inventory asks for something that needs an NVIDIA GPU.",
    remedy="If the host should have a GPU, look for it with lspci. If it should not, move debuglab_profile and the "
    "GPU variables to the group of your GPU hosts, or choose the hosts with debuglab_hosts.",
)
def gpu_present(desired: Desired, host: Host) -> Findings:
    smi = host.read(SmiRun).smi
    count = len(smi.gpus) if smi and smi.gpus else len(host.read(PciBus).gpus)
    if count:
        yield ok("an NVIDIA GPU", str(count))
    elif desired.is_administered and host.system.environment != "jetson" and _expects_gpu(desired, host):
        yield blocked("an NVIDIA GPU", "none")


def debuggable(gpu: Gpu) -> Finding:
    expected, generation = "a GPU that a debugger can stop", gpu.generation
    if gpu.compute_mode == "prohibited":
        return blocked(
            expected,
            "its compute mode is Prohibited",
            "Set gpu_mode_compute_mode: default.",
            "No CUDA context can be created in this mode.",
        )
    if gpu.mig.current and not gpu.mig_devices:
        return blocked(
            expected,
            "MIG is on, with no instance",
            "Create an instance with `nvidia-smi mig`, or turn MIG off with `nvidia-smi -mig 0`.",
            "In MIG mode CUDA sees instances, not the GPU.",
        )
    if generation and not generation.has_preemption and gpu.display_active:
        return blocked(
            expected,
            f"a {generation.name} GPU that drives a display",
            "Stop the desktop, or drive the display from another GPU. An old cuda-gdb that has "
            "`set cuda software_preemption on` can use that from compute capability 3.5.",
            "Before Pascal a GPU can't draw the desktop while a kernel is stopped.",
        )
    if gpu.virtual:
        return unknown(
            expected,
            "a vGPU",
            "Run the proof. If it fails, have debugging enabled for this vGPU on the hypervisor.",
            "The hypervisor decides whether a vGPU may be debugged, and the guest can't see that.",
        )
    if generation is None:
        return unknown(
            expected,
            f"{gpu.name} is not in the table of generations",
            playbook("debuglab.cuda.prove"),
            "Its generation decides which toolkits serve it.",
        )
    where = ", one MIG instance at a time" if gpu.mig.current else ""
    return ok(expected, f"{generation.name}, with {generation.toolkits}{where}")


@check(
    "gpu.debuggable",
    why="A GPU's generation, modes and display decide whether a kernel on it can be stopped.",
    remedy="Run `debuglab doctor` on the output of `nvidia-smi -q -x` for each GPU's reason.",
)
def gpu_debuggable(desired: Desired, host: Host) -> Findings:
    if not debugging_wanted(desired):
        return
    mode_is_managed = desired.wants("gpu_mode") and desired["gpu_mode_compute_mode"]
    gpus = [gpu for gpu in host.gpus if not (mode_is_managed and gpu.compute_mode == "prohibited")]
    # An old card that only drives the display is no fault beside one that can be debugged.
    if any(debuggable(gpu).status is Status.OK for gpu in gpus):
        gpus = [gpu for gpu in gpus if not gpu.display_active or debuggable(gpu).status is Status.OK]
    yield from for_each_gpu(gpus, debuggable)
