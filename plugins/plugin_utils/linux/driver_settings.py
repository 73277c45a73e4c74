"""What goes with the driver's packages: modprobe's files, the module for the next kernel, and services."""

import re

from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_files import Files, Symlink
from ..model.linux_kernel import DriverFiles, Kernels
from . import files, modprobe
from .driver_set import installed_version, is_prebuilt

NOUVEAU_FILE = "/etc/modprobe.d/debuglab-nouveau.conf"
OPTIONS_FILE = "/etc/modprobe.d/debuglab-nvidia.conf"
FABRIC_UNIT = "nvidia-fabricmanager.service"
FABRIC_LINK = f"{files.UNITS}/multi-user.target.wants/{FABRIC_UNIT}"
MODULE_OPTION = re.compile(r"\w+=[\w.,:;=/+-]+", re.ASCII)


def nouveau_files(desired: Desired, host: Host) -> files.Wanted:
    """Most driver packages ban nouveau themselves."""
    if not desired.wants("nvidia_driver"):
        return {NOUVEAU_FILE: None}
    bans = {line.file for line in host.read(DriverFiles).nouveau_bans}
    if bans and NOUVEAU_FILE not in bans:
        return {}
    return {NOUVEAU_FILE: f"{files.HEADER}blacklist nouveau\noptions nouveau modeset=0\n"}


def option_files(desired: Desired) -> files.Wanted:
    options = desired["nvidia_driver_module_options"] if desired.wants("nvidia_driver") else []
    return {OPTIONS_FILE: modprobe.options_text(options) if options else None}


def fabric_files(host: Host) -> files.Wanted:
    enabled = FABRIC_LINK in host.read(Files).contents
    return {} if enabled else {FABRIC_LINK: Symlink(f"/usr/lib/systemd/system/{FABRIC_UNIT}")}


def dkms_command(host: Host) -> list[str] | None:
    """Builds the module for the kernel that boots next, where that has none."""
    kernel, version = host.read(Kernels).next, installed_version(host)
    sources = [name for name in host.read(DriverFiles).dkms_sources if name.endswith(f"-{version}")]
    if kernel.module_written or not kernel.headers or not sources or is_prebuilt(host):
        return None
    module = sources[0].removesuffix(f"-{version}")
    return ["dkms", "install", "--force", "-m", module, "-v", str(version), "-k", kernel.release]
