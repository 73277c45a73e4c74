"""Describe a host's driver as inventory variables."""

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.linux.kernel import DriverFiles
from ...platform.linux.modprobe import COUNTERS_OPTION
from ...platform.linux.packages import Packages
from ...platform.linux.systems import find_platform, is_machine
from ...platform.windows.programs import Programs
from ..repositories import driver_source
from . import driver_set, server_services
from .driver_settings import MODULE_OPTION
from .kernel_hold import KERNEL_HOLD

# A snapshot adds this key to the survey. It lists the files that a package installed and nobody has edited.
PACKAGED_FILES = "packaged_files"


def _module_options(desired: Desired, host: Host) -> list[str]:
    """Return the options of the nvidia kernel module that an administrator set, by hand or in the inventory.

    Options from a package's own modprobe file are left out, because installing the package sets them again.
    """
    last = {name: (line.file, value) for line, name, value in host.read(DriverFiles).options}
    on_host = [
        f"{name}={value}"
        for name, (file, value) in last.items()
        if file not in host.survey.get(PACKAGED_FILES, ()) and name != COUNTERS_OPTION
    ]
    options = (*desired["nvidia_driver_module_options"], *filter(MODULE_OPTION.fullmatch, on_host))
    return list({option.partition("=")[0]: option for option in options}.values())


def _running(host: Host) -> Variables:
    return {"nvidia_driver_version": str(host.smi.driver_version)} if host.gpus_seen else {}


def on_linux(desired: Desired, host: Host, found: Variables) -> Variables:
    can_manage = host.system.privileged and find_platform(host) and is_machine(host)
    if not (can_manage and (version := driver_set.installed_version(host))):
        return _running(host)
    recipes = driver_set.recipes_for(desired, host, version.major)
    desktops = {name for recipe in recipes for name in recipe.desktop.values()}
    return {
        "nvidia_driver_managed": True,
        "nvidia_driver_version": str(version),
        "nvidia_driver_source": driver_source(desired, host),
        "nvidia_driver_module": driver_set.installed_module(host) or "auto",
        "nvidia_driver_desktop": bool(desktops & host.read(Packages).names),
        "nvidia_driver_hold_kernel": KERNEL_HOLD.is_there(host),
        "nvidia_driver_module_options": _module_options(desired, host),
        **server_services.describe(host),
    }


def on_windows(desired: Desired, host: Host, found: Variables) -> Variables:
    is_installed = host.read(Programs).package("Display.Driver") is not None
    return {"nvidia_driver_managed": is_installed, **_running(host)}
