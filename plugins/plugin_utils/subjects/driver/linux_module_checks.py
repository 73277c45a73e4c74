"""Linux: whether the installed driver is the one that runs, and will be after the next boot."""

from ....module_utils.gpu_modes import bus_address
from ...core.check import LINUX, Findings, blocked, check, drift, guard, ok, pending, unknown
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Kind
from ...core.host import Host, PciBus, SmiRun
from ...core.version import Version
from ...platform.linux.kernel import DriverFiles, Kernels, SecureBoot
from ...platform.linux.records import driver_moved_in_this_boot
from ...platform.linux.systems import is_machine
from . import driver_set
from .driver_change import will_use_dkms
from .driver_prebuilt import has_signed_modules
from .driver_settings import OPTIONS, RIVALS, dkms_build
from .linux_package_checks import on_whole_driver


@check(
    "driver.nouveau",
    role="nvidia_driver",
    systems=LINUX,
    why="If nouveau or its successor nova takes a GPU first, NVIDIA's module can't have it.",
)
@on_whole_driver
def nouveau(desired: Desired, host: Host, version: Version) -> Findings:
    for rival in (rival for rival in RIVALS if rival.can_be_set(host)):
        expected, bans = f"{rival.name} blacklisted", rival.lines(host)
        if faults := rival.faults(desired, host):
            yield drift(expected, faults if bans else "nothing blacklists it")
        else:
            yield ok(expected, f"by {bans[0].file}")


@check(
    "driver.module_options",
    effects=(Effect.NEEDS_REBOOT,),
    role="nvidia_driver",
    systems=LINUX,
    why="The kernel module reads its options only when it is loaded.",
)
@on_whole_driver
def module_options(desired: Desired, host: Host, version: Version) -> Findings:
    return OPTIONS.findings(desired, host)


@check(
    "driver.next_kernel",
    kind=Kind.BOOT,
    role="nvidia_driver",
    systems=LINUX,
    why="A kernel that was installed without its headers gets no module, and the GPUs are gone after the next boot.",
)
@on_whole_driver
def next_kernel(desired: Desired, host: Host, version: Version) -> Findings:
    kernel = host.read(Kernels).next
    expected = f"a module for {kernel.release}, which boots next"
    if driver_set.has_next_module(host):
        yield ok(expected, "there")
    elif kernel.module_written:
        faults = host.read(Kernels).module_faults(version)
        remedy = f"Build or install NVIDIA's modules of driver {version} for {kernel.release}."
        yield drift(expected, faults) if dkms_build(host) else blocked(expected, faults, remedy)
    elif has_signed_modules(host):
        yield drift(expected, "none: its prebuilt module is not installed")
    elif driver_set.has_akmod(host) and kernel.headers:
        yield ok(expected, "akmods builds it at that boot")
    elif driver_set.is_prebuilt(host):
        yield blocked(expected, "none", f"Install the prebuilt NVIDIA module package for {kernel.release}.")
    elif not kernel.headers:
        yield drift(expected, "none, and no headers to build one")
    elif dkms_build(host):
        yield drift(expected, "none: DKMS has not built it")
    else:
        names = " ".join(driver_set.module_packages(host))
        yield blocked(expected, f"none, and no source of {version} in /usr/src", f"Reinstall {names}.")


@check(
    "driver.loaded",
    effects=(Effect.BOOTS_NEW_DRIVER,),
    follows=("driver.may_load",),
    kind=Kind.CUDA,
    needs="nvidia_driver",
    systems=LINUX,
    why="Libraries work only with the kernel module of their own version; otherwise: Driver/library version mismatch.",
    remedy="Read the NVRM and nouveau lines in the kernel's log, rebuild the initramfs, and reboot.",
)
@on_whole_driver
def loaded(desired: Desired, host: Host, version: Version) -> Findings:
    found, kernels, gpus = host.read(DriverFiles), host.read(Kernels), host.read(PciBus).gpus
    module = driver_set.installed_module(host)
    expected = f"the {module} module {version} loaded"
    rivals = [rival for rival in RIVALS if rival.can_be_set(host)]
    taken = next((rival.name for rival in RIVALS if not rival.now(host)), None)
    if (found.loaded, found.loaded_module) == (version, module) and not taken:
        yield ok(expected, "loaded")
        return
    # A reboot can help only once these two are settled.
    if (
        not gpus
        or not driver_set.has_next_module(host)
        or not all(rival.after_boot(host) for rival in rivals)
    ):
        return
    state = (
        f"{taken} has the GPUs"
        if taken
        else f"the {found.loaded_module} module {found.loaded} is loaded"
        if found.loaded
        else "none is loaded"
    )
    changes = (
        kernels.next.module_written,
        kernels.next.initramfs_written,
        *(ban.written for rival in rivals for ban in rival.lines(host)),
    )
    secure_boot = host.read(SecureBoot)
    if secure_boot.enabled and secure_boot.enrolled is False and not driver_set.is_prebuilt(host):
        yield blocked(
            expected, f"{state}, and Secure Boot does not trust the new one's key", _enrolment(secure_boot)
        )
    elif kernels.since_boot(*changes) or driver_moved_in_this_boot(host):
        yield pending(expected, state)
    else:
        yield blocked(expected, f"{state}, although the host has booted since the install")


def _enrolment(secure_boot: SecureBoot) -> str:
    make = "" if secure_boot.certificate else "Install dkms and have it make its signing key. "
    certificate = secure_boot.certificate or "CERTIFICATE"
    return f"{make}Run `mokutil --import {certificate}`, reboot, and confirm at the console; or turn Secure Boot off."


@guard(
    "driver.secure_boot",
    kind=Kind.REFUSED,
    needs="nvidia_driver",
    systems=LINUX,
    stops=("driver.version", "driver.packages", "driver.next_kernel", "driver.fabric_manager"),
    why="Under Secure Boot DKMS's module loads only if its key is enrolled, which takes a person at the console.",
    remedy="Enrol DKMS's key with `mokutil --import`, or turn Secure Boot off.",
)
def secure_boot_guard(desired: Desired, host: Host) -> Findings:
    state, expected = host.read(SecureBoot), "DKMS's signing key enrolled"
    if not will_use_dkms(desired, host):
        return
    if state.enabled and state.enrolled is None:
        yield unknown(expected, "only root can read the enrolled keys")
    elif state.enabled and not state.enrolled:
        found = f"{state.certificate} is not" if state.certificate else "there is no such key"
        yield blocked(expected, f"Secure Boot is on, and {found}", _enrolment(state))


@check(
    "gpu.visible",
    kind=Kind.GPU,
    systems=LINUX,
    follows=("nvidia_driver",),
    why="A GPU that is on the PCI bus and not in nvidia-smi has failed, or the loaded module does not serve it.",
    remedy="Read the NVRM lines in the kernel's log, and power-cycle the host.",
)
def gpu_visible(desired: Desired, host: Host) -> Findings:
    smi = host.read(SmiRun).smi
    # A container or a batch job is shown only the GPUs that it was given.
    if not (smi and is_machine(host) and desired.is_administered):
        return
    listed = {bus_address(gpu.bus_id) for gpu in smi.gpus}
    # One that is bound to vfio-pci is meant for a virtual machine.
    on_bus = [
        device
        for device in host.read(PciBus).gpus
        if device.driver in ("nvidia", None) or any(rival.is_named(device.driver) for rival in RIVALS)
    ]
    missing = {
        device.bus_id: f"{device.bus_id} (10de:{device.device_id:04x})"
        for device in on_bus
        if bus_address(device.bus_id) not in listed
    }
    expected = "every GPU of the PCI bus in nvidia-smi"
    if missing:
        yield blocked(expected, f"it lacks {', '.join(missing.values())}", gpus=missing)
    else:
        yield ok(expected, str(len(on_bus)))
