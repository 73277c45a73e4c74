"""Whether the GPUs will work after the next boot, as far as that can be told."""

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
from ..driver import FABRIC, NOUVEAU, has_akmod, is_judged_by_role
from ..gpu import for_each_gpu
from ..gpu_mode import asked_of
from . import changes
from .evidence import Boot

_TRY_IT = "Read it, and reboot at a time when you can repair the host. Or waive this until then."
_READ_WRITE = 0o6


def _on_a_working_machine(function: CheckFunction) -> CheckFunction:
    """Where the driver does not run, this boot is no evidence for the next."""

    def guarded(desired: Desired, host: Host) -> Findings:
        is_judged = (
            Boot.PROBE in host.survey and desired.is_administered and not desired.removes("nvidia_driver")
        )
        if is_judged and host.gpus_seen and is_machine(host) and not host.system.has_gpu_operator:
            try:
                if host.read(DriverFiles).loaded:
                    yield from function(desired, host)
            except Unobserved as reason:
                yield doubt("a next boot that can be judged", str(reason), "Audit again, as root.")

    return guarded


@check(
    "boot.changes",
    systems=LINUX,
    kind=Kind.BOOT,
    why="This has changed since the host booted, and bears on the GPUs. Only a boot can show what it does.",
    remedy=_TRY_IT,
)
@_on_a_working_machine
def untried_changes(desired: Desired, host: Host) -> Findings:
    expected = "no untried change to what the GPUs need at boot"
    sources = (changes.of_modprobe, changes.of_units_and_scripts, changes.of_the_command_line)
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
    if not desired.wants("nvidia_driver"):  # or else driver.may_load says so
        yield from map(str, found.forbidding_the_driver)
    state = FABRIC.state(host)
    if host.read(Fabric).running and state and state.enabled not in ("enabled", "not-found"):
        yield f"the fabric manager runs, but its service is {state.enabled}"


@check(
    "boot.driver",
    systems=LINUX,
    kind=Kind.BOOT,
    why="The driver that runs goes on working, so this shows only when the GPUs are gone after a boot.",
    remedy="Fix it before the next boot. debuglab repairs only a driver from packages that it manages.",
)
@_on_a_working_machine
def unmanaged_driver(desired: Desired, host: Host) -> Findings:
    if is_judged_by_role(desired, host):
        return
    expected, folders = "a driver that loads at the next boot", host.read(Boot).changed_modprobe_folders
    if faults := list(_driver_faults(desired, host)):
        yield blocked(expected, faults)
    elif folders and not (NOUVEAU.lines(host) or host.read(Kernels).next.lacks_nouveau):
        remedy = "Add `blacklist nouveau` to a file there, and rebuild the initramfs."
        yield doubt(expected, f"{folders[0]} has changed, and nothing blacklists nouveau", remedy)
    else:
        yield ok(expected, "nothing is known against it")


@check(
    "boot.device_rights",
    systems=LINUX,
    kind=Kind.BOOT,
    why="The module's options decide who may open /dev/nvidia* after a boot. A chmod by hand does not last.",
    remedy="Correct those options, or name in verify_user a member of the group that they let in.",
)
@_on_a_working_machine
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
    fault, others = f"{line.file} sets NVreg_DeviceFileMode={value}", host.read(Boot).about("devices")
    if not others:
        yield blocked(expected, fault)
    elif all(found.is_loaded_with(name, text) for name, (__, text) in given.items()):
        yield ok(expected, f"as in this boot, through {others[0]}")
    else:
        yield doubt(expected, f"{fault}, and {others[0]} may or may not undo that", _TRY_IT)


@check(
    "boot.mig",
    systems=LINUX,
    kind=Kind.BOOT,
    why="A boot destroys every MIG instance. A GPU that stays in MIG mode without one is of no use to CUDA.",
    remedy="Give the layout in gpu_mode_mig, so that it is made at every boot. Or turn MIG off.",
)
@_on_a_working_machine
def mig_instances(desired: Desired, host: Host) -> Findings:
    expected, boot = "the same MIG instances after a boot", host.read(Boot)
    makers = boot.about("mig") + [
        file.unit for file in boot.files if file.unit == "nvidia-mig-manager.service"
    ]

    def judge(gpu: Gpu) -> Finding | None:
        is_at_issue = gpu.mig_devices or (gpu.mig.pending and not gpu.mig.current)
        if not is_at_issue or "mig" in asked_of(desired, host, gpu):
            return None
        if makers:
            return ok(expected, f"{makers[0]} makes them")
        if gpu.mig_devices:
            return blocked(expected, "its instances were made by hand, and nothing makes them at boot")
        return blocked(expected, "MIG is on from the next boot, and nothing makes an instance")

    yield from for_each_gpu(host.gpus, judge)
