"""Linux: whether the driver's files can be used, now and at the next boot."""

from dataclasses import replace

from ...core.check import LINUX, REBOOT, Findings, blocked, check, drift_if, is_reported, ok
from ...core.desired import Desired
from ...core.finding import Kind
from ...core.host import Host
from ...core.version import Version
from ...platform.linux.kernel import DriverFiles
from ...platform.linux.package_files import PackageFiles
from ...platform.linux.systems import is_machine
from .driver_change import damaged_packages, has_debugger_library
from .linux_package_checks import on_whole_driver


@check(
    "driver.files",
    role="nvidia_driver",
    systems=LINUX,
    why="A package counts as installed even when its files are gone, or only root can read them.",
)
@on_whole_driver
def driver_files(desired: Desired, host: Host, version: Version) -> Findings:
    if PackageFiles.PROBE in host.survey and not is_reported(desired, host, "driver.debugger_library"):
        is_waived = not has_debugger_library(host, version)
        faults = [
            fault for name, fault in damaged_packages(host).items() if not (is_waived and "debugger" in name)
        ]
        yield drift_if(faults, "the driver's programs and libraries, for every user", "all there")


@check(
    "driver.may_load",
    kind=Kind.BOOT,
    needs="nvidia_driver",
    systems=LINUX,
    stops=("nvidia_driver", REBOOT),
    why="The module that is loaded goes on working, so this shows only when the GPUs are gone after a boot.",
    remedy="Take that line out, and rebuild the initramfs.",
)
def may_load(desired: Desired, host: Host) -> Findings:
    if not is_machine(host):
        return
    expected, found = "nothing that keeps NVIDIA's modules from loading", host.read(DriverFiles)
    if not (faults := list(map(str, found.forbidding_the_driver))):
        yield ok(expected, "nothing")
    elif found.loaded:
        yield blocked(expected, faults)
    else:
        remedy = "Take that line out, rebuild the initramfs, and reboot."
        yield replace(blocked(expected, faults, remedy, "The module is not loaded."), kind=Kind.CUDA)
