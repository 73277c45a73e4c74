"""Plan the changes that the nvidia_driver role makes on Linux."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host, PciBus
from ...core.undo import Command, Undo
from ...platform.linux import files, holds, modprobe, packages, setting
from ...platform.linux.files import FileChanges
from ...platform.linux.kernel import DriverFiles, Fabric, Kernels
from ...platform.linux.systems import is_machine
from .. import repositories
from . import driver_change, driver_services, driver_set, server_services
from .driver_hold import hold_files, packages_to_hold
from .driver_settings import FABRIC, SETTINGS, DkmsBuild, dkms_build
from .kernel_hold import KERNEL_HOLD, kernel_packages


class Plan(TypedDict):
    """The input of roles/nvidia_driver/tasks/linux.yml."""

    packages: bool  # whether to install, change or remove packages
    files: FileChanges | None
    has_commands: bool  # whether any of the following is needed
    dkms: DkmsBuild | None
    initramfs: modprobe.Initramfs | None
    load: list[str]  # kernel modules
    start: list[str]  # systemd units


def plan(desired: Desired, host: Host) -> Plan | None:
    version, is_wanted = driver_set.installed_version(host), desired.wants("nvidia_driver")
    if not is_machine(host) or (
        is_wanted and not (version or desired["nvidia_driver_version"] or host.read(PciBus).gpus)
    ):
        return None
    # A hold that someone else set covers only the old packages, so debuglab needs its own hold if packages will
    # change.
    is_held = (
        is_wanted and desired["nvidia_driver_hold"] and holds.held_by_others(host, packages_to_hold(host))
    )
    is_held = is_held and not driver_change.request(desired, host)
    wanted = {
        **({} if is_held else hold_files(desired, host)),
        **setting.wanted_files(SETTINGS, desired, host),
        **driver_services.umad_files(desired, host),
        **server_services.wanted_files(desired, host),
    }
    wanted |= KERNEL_HOLD.wanted_files(host, kernel_packages(desired, host), wanted)
    has_fabric = is_wanted and driver_services.wants_fabric(desired, host)
    # With nvidia_driver_state: absent, keep the fabric manager enabled if its package stays installed.
    if has_fabric or not (
        is_wanted or any(packages.is_fabric(p.name) for p in packages.driver_packages(host))
    ):
        wanted |= FABRIC.wanted_files(desired, host)
    # The fabric manager starts only if the loaded kernel module has the same version.
    can_start = version and host.read(DriverFiles).loaded == version and host.read(Kernels).systemd
    can_start = can_start and not FABRIC.overruled_by(True, host)
    fabric = [FABRIC.name] if has_fabric and can_start and not host.read(Fabric).running else []
    modules = {
        "ib_umad": driver_services.lacks_umad(desired, host),
        "nvidia-peermem": server_services.should_load_peermem(desired, host, version),
    }
    dkms = dkms_build(host) if is_wanted else None
    initramfs = modprobe.initramfs_to_rebuild(SETTINGS, desired, host)
    load = [name for name, is_needed in modules.items() if is_needed]
    start = fabric + server_services.to_start(desired, host, version)
    return {
        "packages": repositories.packages_are_due(desired, host, "nvidia_driver", driver_change.request),
        "files": files.changes(wanted, host),
        "has_commands": bool(dkms or initramfs or load or start),
        "dkms": dkms,
        "initramfs": initramfs,
        "load": load,
        "start": start,
    }


def undo(desired: Desired, host: Host) -> Undo:
    if not (planned := plan(desired, host)):
        return Undo()
    steps = [("modprobe", "--remove", name) for name in planned["load"]]
    steps += [("systemctl", "stop", name) for name in planned["start"]]
    return Undo(commands=tuple(Command(argv, first=True, may_fail=True) for argv in steps))
