"""Check on Linux that the driver's files are usable, and that nothing blocks its kernel modules from loading."""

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
from .linux_package_checks import needs_complete_driver


@check(
    "driver.files",
    role="nvidia_driver",
    systems=LINUX,
    why="The package manager lists a driver package as installed even if its files are missing, or only "
    "root can read them.",
)
@needs_complete_driver
def driver_files(desired: Desired, host: Host, version: Version) -> Findings:
    if PackageFiles.PROBE in host.survey and not is_reported(desired, host, "driver.debugger_library"):
        is_waived = not has_debugger_library(host, version)
        faults = [
            fault for name, fault in damaged_packages(host).items() if not (is_waived and "debugger" in name)
        ]
        yield drift_if(faults, "the driver's programs and libraries, for every user", "all present")


@check(
    "driver.may_load",
    kind=Kind.BOOT,
    needs="nvidia_driver",
    systems=LINUX,
    stops=("nvidia_driver", REBOOT),
    why="A modprobe or kernel command line setting that blocks NVIDIA's modules does not affect a module "
    "that is already loaded. At the next boot, the blocked modules do not load, and the GPUs become "
    "unusable.",
    remedy="Remove the setting that blocks NVIDIA's modules, and rebuild the initramfs.",
)
def may_load(desired: Desired, host: Host) -> Findings:
    if not is_machine(host):
        return
    expected, found = "nothing that keeps NVIDIA's modules from loading", host.read(DriverFiles)
    if not (faults := list(map(str, found.lines_blocking_driver))):
        yield ok(expected, "nothing")
    elif found.loaded:
        yield blocked(expected, faults)
    else:
        remedy = "Remove the setting that blocks NVIDIA's modules, rebuild the initramfs, and reboot."
        yield replace(
            blocked(expected, faults, remedy, "NVIDIA's kernel module is not loaded."), kind=Kind.CUDA
        )
