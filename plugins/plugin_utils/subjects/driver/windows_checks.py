"""Check the NVIDIA driver on Windows."""

from ...core.check import EVERYTHING, Findings, blocked, drift, ok, pending
from ...core.desired import Desired
from ...core.host import Host, PciBus, SmiRun
from ...platform.windows.checks import awaits_reboot, check_removed, windows_check
from ..versions import limits_of
from . import windows


@windows_check(
    "driver.version",
    role="nvidia_driver",
    stops=(EVERYTHING,),
    why="The driver version decides which CUDA toolkits can run, and which GPUs can be debugged.",
)
def driver_version(desired: Desired, host: Host) -> Findings:
    wanted, smi = desired.version("nvidia_driver_version"), host.read(SmiRun).smi
    expected = f"driver {wanted}" if wanted else "a driver"
    if (limits := limits_of(desired, host)).is_replacement:
        expected = f"driver {limits.driver} or newer, which the toolkit needs"
    found = f"driver {smi.driver_version}" if smi else "no working driver"
    too_old = [
        g for g in limits.generations if wanted and g.last_driver and wanted.major > g.last_driver.major
    ]
    if too_old:
        remedy = f"Choose a driver of branch {too_old[0].last_driver} or older in nvidia_driver_version."
        yield blocked(
            expected,
            f"it no longer serves {too_old[0].name} GPUs",
            remedy,
            found=f"driver {wanted} no longer supports {too_old[0].name} GPUs",
        )
    elif awaits_reboot(host, "driver.version"):
        yield pending(expected, "its installer asks for a reboot")
    elif version := windows.wanted_driver_if_installed(desired, host):
        yield ok(expected, f"driver {version}")
    elif not host.read(PciBus).gpus:
        return
    elif windows.driver_package(desired, host):
        yield drift(expected, found)
    else:
        remedy = (
            'Set nvidia_driver_version to an exact version, such as "581.57", or set '
            "nvidia_driver_installer to an installer file."
        )
        yield blocked(
            expected,
            f"{found}, and no installer is named",
            remedy,
            "NVIDIA publishes no list of Windows drivers from which debuglab could choose a version.",
        )


@windows_check(
    "driver.debugger_library",
    needs="nsight",
    follows=("driver.version",),
    why="The driver's nvcudadebugger.dll contains the part of the CUDA debugger that controls the GPU. Some "
    "scripts that make the driver smaller delete this file.",
    remedy="Install the NVIDIA driver again, with NVIDIA's unmodified installer.",
)
def debugger_library(desired: Desired, host: Host) -> Findings:
    if windows.DebuggerLibrary.PROBE not in host.survey:
        return  # the survey is from an earlier release
    smi, expected = host.read(SmiRun).smi, r"System32\nvcudadebugger.dll"
    if host.read(windows.DebuggerLibrary).exists:
        yield ok(expected, "present")
    elif smi and smi.driver_version and smi.driver_version.major >= windows.FIRST_BRANCH_WITH_LIBRARY:
        yield blocked(expected, "missing")


check_removed(
    "driver.removed",
    "nvidia_driver",
    lambda desired, host: [p.name for p in windows.removable(desired, host)],
)
