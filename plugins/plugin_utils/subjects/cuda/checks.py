"""The question that a user has: when I log in, does CUDA start, and can I use every GPU?"""

from dataclasses import replace

from ...causes import find_cause
from ...core.check import LINUX, Findings, blocked, check, is_reported, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host, PciBus, Unobserved
from ...core.smi import Gpu
from ..gpu import for_each_gpu
from ..gpu_mode import asked_of, mig_devices
from .evidence import CudaInit

_STARTS, _USABLE = "CUDA starts for an ordinary user", "an ordinary user can use every GPU"
_NO_DEVICE = 100
_START_UP_FILES = "/etc/environment, /etc/profile.d, sshd's SetEnv or that user's start-up files"
# A remedy and a reason for "no device".
_FOR_ROOT_ALONE = (
    "Look for NVreg_DeviceFileMode in /etc/modprobe.d, and for a udev rule. Or name in verify_user a user who may "
    "open the devices.",
    "CUDA gives root a GPU, so this user can't open /dev/nvidia*.",
)
_FOR_NOBODY = (
    "Check that the module is loaded, and that a GPU in MIG mode has an instance.",
    "CUDA finds no GPU that it may use.",
)


def _has_gpu(host: Host) -> bool:
    """One that is bound to vfio-pci is meant for a virtual machine."""
    if host.gpus_seen or host.system.environment == "jetson":
        return True
    return any(device.driver != "vfio-pci" for device in host.read(PciBus).gpus)


def _why_it_does_not_start(run: CudaInit) -> Finding:
    if not run.began:
        how = f"gave no answer in {run.timeout:g} s" if run.rc is None else f"exited with {run.rc}"
        remedy = f"Look in {_START_UP_FILES}. That user must also be able to run the host's Python."
        return blocked(
            _STARTS, f"the login shell of {run.user} {how}", remedy, "CUDA is tried in a login shell."
        )
    if run.rc is None:
        remedy = "Turn persistence on, or raise verify_command_timeout. If it still hangs, reboot."
        return blocked(_STARTS, f"cuInit gave no answer in {run.timeout:g} s", remedy)
    if run.unloadable:
        remedy = "Reinstall the driver's libraries, let every user read them, and run ldconfig."
        return blocked(_STARTS, f"{run.user} can't load libcuda: {run.unloadable}", remedy)
    if not run.code:
        how = f"signal {-run.rc}" if run.rc < 0 else f"exit code {run.rc}"
        return blocked(_STARTS, f"libcuda crashes for {run.user} with {how}", "Reinstall the driver.")
    fault = f"cuInit returned {run.code}{f' ({run.error})' if run.error else ''} for {run.user}"
    if run.code == _NO_DEVICE:
        return blocked(_STARTS, fault, *(_FOR_ROOT_ALONE if run.starts_for_root else _FOR_NOBODY))
    cause = find_cause(fault)
    return blocked(_STARTS, fault, *((cause.remedy, cause.meaning) if cause else ()))


def _blaming_the_login(finding: Finding, run: CudaInit) -> Finding:
    loads = f", and loads {run.library}" if run.library and run.code != _NO_DEVICE else ""
    why = f"CUDA starts without the login's environment. The login sets {' and '.join(run.variables)}{loads}."
    return replace(finding, why=why, remedy=f"Correct that in {_START_UP_FILES}.")


def _why_unusable(desired: Desired, host: Host, run: CudaInit, gpu: Gpu) -> Finding | None:
    if gpu.compute_mode == "prohibited":
        is_meant = asked_of(desired, host, gpu).get("compute_mode") == "prohibited"
        if is_meant or is_reported(desired, host, "gpu.compute_mode", "gpu.debuggable"):
            return None
        return blocked(
            _USABLE,
            "its compute mode is Prohibited",
            "Set gpu_mode_compute_mode: default.",
            "CUDA can't make a context in this mode.",
        )
    if gpu.mig.current and not gpu.mig_devices:
        if is_reported(desired, host, "gpu.mig", "gpu.debuggable"):
            return None
        remedy = "Give it a layout in gpu_mode_mig, or turn MIG off."
        return blocked(
            _USABLE, "MIG is on, with no instance", remedy, "In MIG mode CUDA sees only instances."
        )
    has_mig = any(other.mig.current for other in host.gpus)
    if run.devices is None or (not has_mig and len(run.devices) >= len(host.gpus)):
        return None
    if any(map(run.gives, [gpu.uuid or "", *(mig_devices(host, gpu) if gpu.mig.current else ())])):
        return None
    remedy = "Let that user open the GPU's /dev/nvidiaN, and read the kernel's log for NVRM lines."
    if "CUDA_VISIBLE_DEVICES" in run.variables:
        remedy = f"The login sets CUDA_VISIBLE_DEVICES. Correct that in {_START_UP_FILES}."
    return blocked(_USABLE, f"CUDA does not give it to {run.user}", remedy, "nvidia-smi lists it.")


@check(
    "driver.cuda_init",
    systems=LINUX,
    kind=Kind.CUDA,
    follows=("driver.packages", "driver.files", "driver.loaded", "driver.fabric_manager", "gpu.mig"),
    why="nvidia-smi can answer while CUDA does not start: it needs neither libcuda, nvidia-uvm nor fabric manager.",
    remedy="Log in as that user and run a CUDA program. Then read the kernel's log for NVRM lines.",
)
def cuda_init(desired: Desired, host: Host) -> Findings:
    if CudaInit.PROBE not in host.survey or desired.removes("nvidia_driver") or not _has_gpu(host):
        return
    if is_reported(desired, host, "driver.present", "driver.responds"):
        return
    if host.system.has_gpu_operator:
        why = "The GPU Operator gives the driver's libraries to containers only."
        remedy = "Rely on the Operator's own validator, and waive this check on its nodes."
        yield unknown(_STARTS, "it can't be asked on a node of the GPU Operator", remedy, why)
        return
    try:
        run = host.read(CudaInit)
    except Unobserved as reason:
        yield blocked(_STARTS, str(reason))
        return
    if not run.tried:  # the kernel has no GPU
        return
    if run.code != 0 or run.rc != 0:
        finding = _why_it_does_not_start(run)
        yield _blaming_the_login(finding, run) if run.starts_without_login and run.variables else finding
    elif unusable := list(for_each_gpu(host.gpus_seen, lambda gpu: _why_unusable(desired, host, run, gpu))):
        yield from unusable
    else:
        yield ok(_STARTS, "cuInit succeeds")
