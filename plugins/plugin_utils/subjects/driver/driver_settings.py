"""Declare the driver's settings (modprobe files and the fabric manager's unit), and decide what DKMS must build."""

import re
from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import always
from ...platform.linux.found_files import Files
from ...platform.linux.kernel import DriverFiles, Kernels
from ...platform.linux.modprobe import OPENS_COUNTERS, Blacklist, ModuleOptions, Options
from ...platform.linux.unit import Unit
from .driver_set import has_next_module, installed_version, is_prebuilt

MODULE_OPTION = re.compile(r"\w+=[\w.,:;=/+-]+", re.ASCII)


def _options(desired: Desired) -> Options | None:
    pairs = (option.partition("=") for option in desired["nvidia_driver_module_options"])
    return {name: value for name, __, value in pairs} or None


class _NovaBlacklist(Blacklist):
    """Blacklist nova, the successor of nouveau, but only if the kernel has nova.

    Most kernels do not have nova, and need no modprobe file that blacklists nova.
    """

    def can_be_set(self, host: Host) -> bool:
        is_relevant = host.read(Kernels).next.has_nova or self.file in host.read(Files).contents
        return super().can_be_set(host) and is_relevant


# Most driver packages blacklist nouveau themselves.
NOUVEAU = Blacklist(
    name="nouveau",
    role="nvidia_driver",
    file="/etc/modprobe.d/debuglab-nouveau.conf",
    wanted=always,
    options="modeset=0",
)
NOVA = _NovaBlacklist(
    name="nova_core", role="nvidia_driver", file="/etc/modprobe.d/debuglab-nova.conf", wanted=always
)
CONFLICTING_DRIVERS = (NOUVEAU, NOVA)
OPTIONS = ModuleOptions(
    name="the module's options",
    role="nvidia_driver",
    file="/etc/modprobe.d/debuglab-nvidia.conf",
    wanted=_options,
)
SETTINGS = (*CONFLICTING_DRIVERS, OPTIONS)
# This unit is used only on a host with NVSwitches.
FABRIC = Unit(name="nvidia-fabricmanager.service", role="nvidia_driver", wanted=always)


def grants(desired: Desired, host: Host) -> list[str]:
    """Return debuglab's file of module options, if an option in it lets every user read the GPU's counters."""
    return [OPTIONS.file] if OPENS_COUNTERS.search(host.read(Files).text(OPTIONS.file)) else []


class DkmsBuild(TypedDict):
    module: str
    version: str
    kernel: str


def dkms_build(host: Host) -> DkmsBuild | None:
    """Return what DKMS must build, if the kernel that boots next has no NVIDIA module."""
    kernel, version = host.read(Kernels).next, installed_version(host)
    sources = [name for name in host.read(DriverFiles).dkms_sources if name.endswith(f"-{version}")]
    if has_next_module(host) or not kernel.headers or not sources or is_prebuilt(host):
        return None
    module = sources[0].removesuffix(f"-{version}")
    return {"module": module, "version": str(version), "kernel": kernel.release}
