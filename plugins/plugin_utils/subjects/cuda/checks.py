"""Check that CUDA starts in an ordinary user's login shell, and that the user can use every GPU."""

from dataclasses import replace

from ...causes import find_cause
from ...core.check import LINUX, Findings, blocked, check, is_reported, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host, PciBus, Unobserved
from ...core.smi import Gpu
from ..gpu import for_each_gpu
from ..gpu_mode import mig_devices, requested_modes
from .evidence import CudaInit

_STARTS, _USABLE = "CUDA starts for an ordinary user", "an ordinary user can use every GPU"
_NO_DEVICE = 100
_START_UP_FILES = "/etc/environment, /etc/profile.d, sshd's SetEnv or that user's start-up files"
# Each pair is the remedy and the explanation for cuInit's error "no device".
_ONLY_ROOT_HAS_DEVICE = (
    "Look for NVreg_DeviceFileMode in /etc/modprobe.d, and for a udev rule that restricts "
    "/dev/nvidia*. Or set verify_user to a user who may open /dev/nvidia*.",
    "CUDA finds a GPU for root but not for this user, so this user can't open /dev/nvidia*.",
)
_NOBODY_HAS_DEVICE = (
    "Check that the nvidia kernel module is loaded, and that each GPU in MIG mode has an instance.",
    "CUDA finds no GPU that it may use.",
)


def _has_gpu(host: Host) -> bool:
    """Return True if the host has a GPU for its own use. A GPU bound to vfio-pci is for a virtual machine."""
    if host.gpus_seen or host.system.environment == "jetson":
        return True
    return any(device.driver != "vfio-pci" for device in host.read(PciBus).gpus)


def _why_it_does_not_start(run: CudaInit) -> Finding:
    if not run.began:
        how = f"gave no answer in {run.timeout:g} s" if run.rc is None else f"exited with {run.rc}"
        remedy = (
            f"Look for the cause in {_START_UP_FILES}. The user whose login shell debuglab tests must "
            "also be able to run the host's Python."
        )
        return blocked(
            _STARTS,
            f"the login shell of {run.user} {how}",
            remedy,
            "debuglab tests CUDA in the user's login shell.",
        )
    if run.rc is None:
        remedy = (
            "Turn persistence mode on, or increase verify_command_timeout. If cuInit still hangs, "
            "reboot the host."
        )
        return blocked(_STARTS, f"cuInit gave no answer in {run.timeout:g} s", remedy)
    if run.unloadable:
        remedy = "Reinstall the driver's libraries, let every user read them, and run ldconfig."
        return blocked(_STARTS, f"{run.user} can't load libcuda: {run.unloadable}", remedy)
    if not run.code:
        how = f"signal {-run.rc}" if run.rc < 0 else f"exit code {run.rc}"
        return blocked(_STARTS, f"libcuda crashes for {run.user} with {how}", "Reinstall the driver.")
    fault = f"cuInit returned {run.code}{f' ({run.error})' if run.error else ''} for {run.user}"
    if run.code == _NO_DEVICE:
        return blocked(
            _STARTS, fault, *(_ONLY_ROOT_HAS_DEVICE if run.starts_for_root else _NOBODY_HAS_DEVICE)
        )
    cause = find_cause(fault)
    return blocked(_STARTS, fault, *((cause.remedy, cause.meaning) if cause else ()))


def _with_login_as_cause(finding: Finding, run: CudaInit) -> Finding:
    loads = f", and loads {run.library}" if run.library and run.code != _NO_DEVICE else ""
    why = (
        "CUDA starts only when the environment variables of the user's login shell are left out. The "
        f"login shell sets {' and '.join(run.variables)}{loads}."
    )
    return replace(
        finding, why=why, remedy=f"Correct the login shell's environment variables in {_START_UP_FILES}."
    )


def _why_unusable(desired: Desired, host: Host, run: CudaInit, gpu: Gpu) -> Finding | None:
    if gpu.compute_mode == "prohibited":
        is_intended = requested_modes(desired, host, gpu).get("compute_mode") == "prohibited"
        if is_intended or is_reported(desired, host, "gpu.compute_mode", "gpu.debuggable"):
            return None
        return blocked(
            _USABLE,
            "its compute mode is Prohibited",
            "Set gpu_mode_compute_mode: default.",
            "No CUDA context can be created while the compute mode is Prohibited.",
        )
    if gpu.mig.current and not gpu.mig_devices:
        if is_reported(desired, host, "gpu.mig", "gpu.debuggable"):
            return None
        remedy = "Set a MIG layout for the GPU in gpu_mode_mig, or turn MIG off."
        return blocked(
            _USABLE, "MIG is on, with no instance", remedy, "In MIG mode, CUDA can use only MIG instances."
        )
    has_mig = any(other.mig.current for other in host.gpus)
    if run.devices is None or (not has_mig and len(run.devices) >= len(host.gpus)):
        return None
    if any(map(run.has_device, [gpu.uuid or "", *(mig_devices(host, gpu) if gpu.mig.current else ())])):
        return None
    remedy = "Allow the user to open the GPU's /dev/nvidiaN, and look for NVRM lines in the kernel log."
    if "CUDA_VISIBLE_DEVICES" in run.variables:
        remedy = (
            "The user's login shell sets CUDA_VISIBLE_DEVICES. Correct CUDA_VISIBLE_DEVICES in "
            f"{_START_UP_FILES}."
        )
    return blocked(
        _USABLE,
        f"CUDA does not give it to {run.user}",
        remedy,
        "nvidia-smi lists this GPU, so CUDA should find it too.",
    )


@check(
    "driver.cuda_init",
    systems=LINUX,
    kind=Kind.CUDA,
    follows=("driver.packages", "driver.files", "driver.loaded", "driver.fabric_manager", "gpu.mig"),
    why="nvidia-smi can work even when CUDA does not start, because nvidia-smi does not need libcuda, "
    "the nvidia-uvm module or the fabric manager.",
    remedy="Log in as the user that the finding names, and run a CUDA program. Then look for NVRM lines "
    "in the kernel log.",
)
def cuda_init(desired: Desired, host: Host) -> Findings:
    if CudaInit.PROBE not in host.survey or desired.removes("nvidia_driver") or not _has_gpu(host):
        return
    if is_reported(desired, host, "driver.present", "driver.responds"):
        return
    if host.system.has_gpu_operator:
        why = "NVIDIA's GPU Operator makes the driver's libraries available only inside containers."
        remedy = (
            "Use the GPU Operator's own validator instead, and add a waiver for this check on the "
            "Operator's nodes."
        )
        yield unknown(_STARTS, "it can't be asked on a node of the GPU Operator", remedy, why)
        return
    try:
        run = host.read(CudaInit)
    except Unobserved as reason:
        yield blocked(_STARTS, str(reason))
        return
    if not run.tried:  # the kernel sees no GPU
        return
    if run.code != 0 or run.rc != 0:
        finding = _why_it_does_not_start(run)
        yield _with_login_as_cause(finding, run) if run.starts_without_login and run.variables else finding
    elif unusable := list(for_each_gpu(host.gpus_seen, lambda gpu: _why_unusable(desired, host, run, gpu))):
        yield from unusable
    else:
        yield ok(_STARTS, "cuInit succeeds")
