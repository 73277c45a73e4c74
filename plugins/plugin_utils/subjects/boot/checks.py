"""Check, as far as possible without a reboot, whether the GPUs will work after the next boot."""

from collections.abc import Iterator
from contextlib import suppress

from ...core.check import LINUX, CheckFunction, Findings, blocked, check, doubt, ok
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host, Unobserved
from ...core.smi import Gpu
from ...platform.linux.kernel import DriverFiles, Fabric, Kernels, option_value
from ...platform.linux.systems import is_machine
from ..cuda import CudaInit, cuda_starts
from ..driver import FABRIC, NOUVEAU, has_akmod, is_checked_by_role
from ..gpu import for_each_gpu
from ..gpu_mode import requested_modes
from . import changes
from .evidence import Boot

_REBOOT_TO_TEST = (
    "Review the reported change, and reboot at a time when you could repair the host. Until you "
    "reboot, you can add a waiver for this check."
)
_READ_WRITE = 0o6


def _only_with_loaded_driver(function: CheckFunction) -> CheckFunction:
    """Wrap a check so that it runs only on a machine where the NVIDIA driver is loaded.

    If the driver is not loaded, the current boot says nothing about the next boot.
    """

    def guarded(desired: Desired, host: Host) -> Findings:
        is_judged = (
            Boot.PROBE in host.survey and desired.is_administered and not desired.removes("nvidia_driver")
        )
        if is_judged and host.gpus_seen and is_machine(host) and not host.system.has_gpu_operator:
            try:
                if host.read(DriverFiles).loaded:
                    yield from function(desired, host)
            except Unobserved as reason:
                yield doubt(
                    "enough data to predict the next boot",
                    str(reason),
                    "Run the audit again as root (--become).",
                )

    return guarded


@check(
    "boot.changes",
    systems=LINUX,
    kind=Kind.BOOT,
    why="A file or kernel parameter that affects the GPUs has changed since the host booted. Only a "
    "reboot can show whether the GPUs still work.",
    remedy=_REBOOT_TO_TEST,
)
@_only_with_loaded_driver
def untested_changes(desired: Desired, host: Host) -> Findings:
    expected = "no untested change to the GPUs' boot configuration"
    sources = (changes.in_modprobe, changes.in_units_and_scripts, changes.in_kernel_command_line)
    faults = [fault for source in sources for fault in source(desired, host)]
    yield doubt(expected, faults) if faults else ok(expected, "none")


def _driver_faults(desired: Desired, host: Host) -> Iterator[str]:
    kernels, found = host.read(Kernels), host.read(DriverFiles)
    yield from kernels.module_faults(found.library)
    builds_at_boot = False
    with suppress(Unobserved):
        builds_at_boot = has_akmod(host) and kernels.next.headers
    if kernels.next is not kernels.running and not (kernels.next.module_written or builds_at_boot):
        yield f"{kernels.next.release}, which boots next, has no NVIDIA module"
    # if debuglab manages the driver, the check driver.may_load reports these lines
    if not desired.wants("nvidia_driver"):
        yield from map(str, found.lines_blocking_driver)
    state = FABRIC.state(host)
    if host.read(Fabric).running and state and state.enabled not in ("enabled", "not-found"):
        yield f"the fabric manager runs, but its service is {state.enabled}"


@check(
    "boot.driver",
    systems=LINUX,
    kind=Kind.BOOT,
    why="A loaded NVIDIA driver keeps working even if it could not be loaded again. A problem with loading "
    "the driver shows only after the next boot, when the GPUs are missing.",
    remedy="Fix the driver's installation by hand before the next boot. debuglab repairs a driver only "
    "if it manages the driver's packages.",
)
@_only_with_loaded_driver
def unmanaged_driver(desired: Desired, host: Host) -> Findings:
    if is_checked_by_role(desired, host):
        return
    expected, folders = "a driver that loads at the next boot", host.read(Boot).changed_modprobe_folders
    if faults := list(_driver_faults(desired, host)):
        yield blocked(expected, faults)
    elif folders and not (NOUVEAU.lines(host) or host.read(Kernels).next.lacks_nouveau):
        remedy = "Add `blacklist nouveau` to a file in /etc/modprobe.d, and rebuild the initramfs."
        yield doubt(expected, f"{folders[0]} has changed, and nothing blacklists nouveau", remedy)
    else:
        yield ok(expected, "no problem was found")


@check(
    "boot.device_rights",
    systems=LINUX,
    kind=Kind.BOOT,
    why="The options of the nvidia kernel module decide who may open /dev/nvidia* after a boot. A "
    "manual chmod is lost at the next boot.",
    remedy="Correct the NVreg_DeviceFile* options in /etc/modprobe.d, or set verify_user to a member of "
    "the group that these options allow.",
)
@_only_with_loaded_driver
def device_rights(desired: Desired, host: Host) -> Findings:
    if not cuda_starts(host):
        return
    run, found = host.read(CudaInit), host.read(DriverFiles)
    given = {name: (line, value) for line, name, value in found.options if name in changes.DEVICE_OPTIONS}
    mode, uid, gid = (
        option_value(given[name][1]) if name in given else None for name in changes.DEVICE_OPTIONS
    )
    expected, shift = f"{run.user} can open the GPUs after a boot", 0
    if (uid or 0) == run.uid:
        shift = 6
    elif (gid or 0) in run.groups:
        shift = 3
    if mode is None or run.uid == 0 or (isinstance(mode, int) and mode >> shift & _READ_WRITE == _READ_WRITE):
        yield ok(expected, "the module's options allow it")
        return
    line, value = given["NVreg_DeviceFileMode"]
    fault, others = (
        f"{line.file} sets NVreg_DeviceFileMode={value}",
        host.read(Boot).jobs_for_topic("devices"),
    )
    if not others:
        yield blocked(expected, fault)
    elif all(found.is_loaded_with(name, text) for name, (__, text) in given.items()):
        yield ok(expected, f"as in this boot, through {others[0]}")
    else:
        yield doubt(expected, f"{fault}, and {others[0]} may or may not undo that", _REBOOT_TO_TEST)


@check(
    "boot.mig",
    systems=LINUX,
    kind=Kind.BOOT,
    why="A reboot destroys every MIG instance. CUDA can't use a GPU that is in MIG mode and has no instance.",
    remedy="Set the MIG layout in gpu_mode_mig, so that debuglab creates the instances at every boot. Or "
    "turn MIG off.",
)
@_only_with_loaded_driver
def mig_instances(desired: Desired, host: Host) -> Findings:
    expected, boot = "the same MIG instances after a boot", host.read(Boot)
    mig_creators = boot.jobs_for_topic("mig") + [
        file.unit for file in boot.files if file.unit == "nvidia-mig-manager.service"
    ]

    def judge(gpu: Gpu) -> Finding | None:
        uses_mig = gpu.mig_devices or (gpu.mig.pending and not gpu.mig.current)
        if not uses_mig or "mig" in requested_modes(desired, host, gpu):
            return None
        if mig_creators:
            return ok(expected, f"{mig_creators[0]} creates the instances")
        if gpu.mig_devices:
            return blocked(expected, "its instances were made by hand, and nothing makes them at boot")
        return blocked(expected, "MIG is on from the next boot, and nothing makes an instance")

    yield from for_each_gpu(host.gpus, judge)
