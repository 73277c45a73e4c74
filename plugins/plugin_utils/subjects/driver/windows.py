"""Find the driver that a Windows host has, and the installer of the wanted driver."""

import ntpath
import re
from dataclasses import dataclass
from typing import ClassVar

from ...core.desired import Desired
from ...core.host import Host, PciBus, SmiRun
from ...core.version import Version
from ...platform.windows.installers import NVIDIA, Package, named_package, to_uninstall
from ...platform.windows.programs import Program, Programs, Windows
from ..toolkit import toolkit_package
from ..versions import has_driver, limits_of, stack_of

_DOWNLOADS = "https://us.download.nvidia.com/"
# Download paths by product line. NVIDIA does not document these paths. They are taken from NVIDIA's own CI and from
# public scripts.
_FILES = {
    "geforce": "Windows/{0}/{0}-desktop-win10-win11-64bit-international-dch-whql.exe",
    "geforce_laptop": "Windows/{0}/{0}-notebook-win10-win11-64bit-international-dch-whql.exe",
    "workstation": "Windows/Quadro_Certified/{0}/"
    "{0}-quadro-rtx-desktop-notebook-win10-win11-64bit-international-dch-whql.exe",
    "data_center": "tesla/{0}/{0}-data-center-tesla-desktop-win10-win11-64bit-dch-international.exe",
}
_FOR_SERVER = "tesla/{0}/{0}-data-center-tesla-desktop-winserver-2022-2025-dch-international.exe"
_WITHOUT_DISPLAY = 0x0302  # the PCI class of data-centre cards, and of a laptop's second GPU
# NVIDIA moved the debugger's back end into a library of its own with CUDA 11.8 on Linux. No source names the first
# Windows driver with the library, so this is the branch of the next release, CUDA 12.0.
FIRST_BRANCH_WITH_LIBRARY = 525


@dataclass(frozen=True)
class DebuggerLibrary:
    PROBE: ClassVar[str] = "debugger_library"
    exists: bool


def wanted_driver_if_installed(desired: Desired, host: Host) -> Version | None:
    """Return the installed driver's version if it is the wanted driver, or else None.

    A driver whose nvidia-smi hangs counts as installed, because the driver.responds check reports the hang.
    """
    run, registered = host.read(SmiRun), host.read(Programs).package("Display.Driver")
    hangs = run.path is not None and run.rc is None
    version = run.smi.driver_version if run.smi else registered.version if registered and hangs else None
    wanted = desired.version("nvidia_driver_version")
    if limits_of(desired, host).is_replacement:
        return None
    return version if version and (wanted is None or version.matches(wanted)) else None


def _product_line(host: Host) -> str:
    windows, names = host.read(Windows), " ".join(f"{gpu.brand} {gpu.name}" for gpu in host.gpus_seen)
    geforce = "geforce_laptop" if windows.is_laptop else "geforce"
    if re.search("GeForce|Titan", names, re.IGNORECASE):
        return geforce
    if re.search("Quadro|RTX", names):
        return "data_center" if windows.is_server else "workstation"
    headless = all(device.pci_class >> 8 == _WITHOUT_DISPLAY for device in host.read(PciBus).gpus)
    return "data_center" if (names or headless or windows.is_server) and not windows.is_laptop else geforce


def _download(desired: Desired, host: Host, version: Version) -> str:
    line = desired["nvidia_driver_product_line"] or _product_line(host)
    on_server = line == "data_center" and host.read(Windows).is_server
    return _DOWNLOADS + (_FOR_SERVER if on_server else _FILES[line]).format(version)


def driver_package(desired: Desired, host: Host) -> Package | None:
    version, limits = desired.version("nvidia_driver_version"), limits_of(desired, host)
    url = _download(desired, host, version) if version and len(version.parts) == 2 else None
    package = named_package(desired, "nvidia_driver", NVIDIA, url)
    if package and limits.is_replacement and limits.driver:
        # NVIDIA's installers have the driver version in the file name. Ignore an installer that is too old for the
        # toolkit.
        named = re.search(r"(?<![\d.])\d{3}\.\d\d(?!\d)", ntpath.basename(package.source))
        package = None if named and Version.parse(named[0]) < limits.driver else package
    keeps_driver = host.read(Programs).package("Display.Driver") and not limits.is_replacement
    if package or version or keeps_driver or not desired.wants("cuda_toolkit"):
        return package
    toolkit = stack_of(desired, host).toolkit
    return toolkit_package(desired, host) if toolkit and has_driver(toolkit) else None


def removable(desired: Desired, host: Host) -> list[Program]:
    return to_uninstall(desired, host, "nvidia_driver", after="gpu_mode")
