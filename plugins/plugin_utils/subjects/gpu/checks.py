"""Check that the host has an NVIDIA GPU, and that a debugger can stop a kernel on it."""

from collections.abc import Callable, Iterable

from ...core.check import Findings, blocked, check, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind, Status
from ...core.host import Host, PciBus, SmiRun
from ...core.remedy import playbook
from ...core.smi import Gpu


def for_each_gpu(gpus: Iterable[Gpu], judge_one: Callable[[Gpu], Finding | None]) -> Findings:
    """Call `judge_one` for each GPU, and merge equal findings into one finding that lists the GPUs.

    A GPU for which `judge_one` returns None is skipped.
    """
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
    why="The host should have an NVIDIA GPU, because it has NVIDIA's driver or the inventory asks for "
    "something that needs a GPU.",
    remedy="If the host should have a GPU, look for it with lspci. If the host is not meant to have a GPU, "
    "move debuglab_profile and the GPU variables to the inventory group of your GPU hosts, or choose "
    "the hosts with debuglab_hosts.",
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
            "No CUDA context can be created while the compute mode is Prohibited.",
        )
    if gpu.mig.current and not gpu.mig_devices:
        return blocked(
            expected,
            "MIG is on, with no instance",
            "Create an instance with `nvidia-smi mig`, or turn MIG off with `nvidia-smi -mig 0`.",
            "In MIG mode, CUDA can use only MIG instances, not the whole GPU.",
        )
    if generation and not generation.has_preemption and gpu.display_active:
        return blocked(
            expected,
            f"a {generation.name} GPU that drives a display",
            "Stop the desktop, or connect the display to another GPU. With compute capability 3.5 or "
            "higher, you can instead use `set cuda software_preemption on` in an old cuda-gdb that has "
            "this setting.",
            "A GPU older than Pascal can't draw the desktop while a debugger has stopped a kernel.",
        )
    if gpu.virtual:
        return unknown(
            expected,
            "a vGPU",
            "Test the debugger with the playbook debuglab.cuda.prove. If the test fails, enable debugging "
            "for this vGPU on the hypervisor.",
            "The hypervisor decides whether a vGPU may be debugged, and the guest can't read that setting.",
        )
    if generation is None:
        return unknown(
            expected,
            f"{gpu.name} is not in the table of generations",
            playbook("debuglab.cuda.prove"),
            "The GPU's generation decides which CUDA toolkits support it.",
        )
    where = ", one MIG instance at a time" if gpu.mig.current else ""
    return ok(expected, f"{generation.name}, with {generation.toolkits}{where}")


@check(
    "gpu.debuggable",
    why="A GPU's generation, its modes, and whether it drives a display decide whether a debugger can "
    "stop a kernel on it.",
    remedy="To see the reason for each GPU, run `debuglab doctor` on the output of `nvidia-smi -q -x`.",
)
def gpu_debuggable(desired: Desired, host: Host) -> Findings:
    if not debugging_wanted(desired):
        return
    mode_is_managed = desired.wants("gpu_mode") and desired["gpu_mode_compute_mode"]
    gpus = [gpu for gpu in host.gpus if not (mode_is_managed and gpu.compute_mode == "prohibited")]
    # If the host has a GPU that can be debugged, do not report an old GPU that only drives the display.
    if any(debuggable(gpu).status is Status.OK for gpu in gpus):
        gpus = [gpu for gpu in gpus if not gpu.display_active or debuggable(gpu).status is Status.OK]
    yield from for_each_gpu(gpus, debuggable)
