"""Find the packages of NVIDIA's fabric manager and IMEX services.

NVIDIA often renames these packages, so they are matched by regular expressions. Up to driver branch 610, each service
is one package, which has the same version as the driver. From driver branch 620, each service has two packages: a
library with the same version as the driver, and a program with its own version numbers. The package names are taken
from the GitHub repository NVIDIA/gpu-driver-container.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ...core.desired import Desired
from ...core.host import Host, PciBus, Unobserved
from ...core.version import Version
from ...platform.linux import files
from ...platform.linux.kernel import Fabric
from ...platform.linux.packages import Packages, driver_packages, is_fabric
from ...platform.linux.systems import platform_of
from ..repositories import driver_source

SUBNET_MANAGER = ("nvlsm", "infiniband-diags")
_UMAD_FILE = "/etc/modules-load.d/debuglab-fabric.conf"
_NVSWITCH_CLASS = 0x0680


@dataclass(frozen=True)
class Service:
    single_package: str
    library: str
    program: str

    def packages(self, names: Collection[str]) -> list[str]:
        """Return this service's packages, given the package names of one driver version.

        The first package in the result has the same version as the driver.
        """
        for pattern, extra in ((self.library, [self.program]), (self.single_package, [])):
            if found := [name for name in names if re.fullmatch(pattern, name)]:
                return [min(found, key=len), *extra]
        return []


FABRIC_MANAGER = Service(
    r"nvidia-fabric-?manager(-\d+)?", r"libnvidia-fmdrv\d*", "nvidia-fabricmanager-direct"
)
IMEX = Service(r"nvidia-imex(-\d+)?", r"libnvidia-imex\d*", "nvidia-imex-direct")
SERVICES = (FABRIC_MANAGER, IMEX)


def wants_fabric(desired: Desired, host: Host) -> bool:
    if desired["nvidia_driver_fabric_manager"] is not None:
        return bool(desired["nvidia_driver_fabric_manager"])
    if any(
        device.pci_class >> 8 == _NVSWITCH_CLASS and device.device_id > 0x1000
        for device in host.read(PciBus).devices
    ):
        return True
    if (managed_switch := host.read(Fabric).managed_switch) is None:
        raise Unobserved("only root can tell whether an adapter leads to NVSwitches")
    return managed_switch


def source_has_fabric_manager(desired: Desired, host: Host) -> bool:
    return driver_source(desired, host) == "nvidia" or platform_of(host).family == "ubuntu"


def _subnet_manager(host: Host) -> tuple[str, ...]:
    return SUBNET_MANAGER if host.read(Fabric).managed_switch else ()


def lacks_umad(desired: Desired, host: Host) -> bool:
    """Return True if the fabric manager needs the ib_umad kernel module, and the module is not loaded.

    On NVLink 5 systems the fabric manager fails without ib_umad, and nothing loads ib_umad automatically.
    """
    if not (desired.wants("nvidia_driver") and wants_fabric(desired, host)):
        return False
    return bool(host.read(Fabric).managed_switch) and not host.read(Fabric).has_umad


def umad_files(desired: Desired, host: Host) -> files.Wanted:
    if lacks_umad(desired, host):
        return {_UMAD_FILE: f"{files.HEADER}ib_umad\n"}
    return {} if desired.wants("nvidia_driver") else {_UMAD_FILE: None}


def fabric_faults(host: Host, version: Version) -> list[str]:
    found = {p.name: p.driver for p in driver_packages(host) if is_fabric(p.name) and not p.unfinished}
    wrong = [
        f"{name} is {other}, and the driver {version}" for name, other in found.items() if other != version
    ]
    needed = [*(FABRIC_MANAGER.packages(found) or ["fabric manager"]), *_subnet_manager(host)]
    return wrong or [f"no {name}" for name in needed if name not in host.read(Packages).names]


def services_in(desired: Desired, host: Host, offered: Collection[str]) -> list[str]:
    """Return the fabric manager and IMEX packages to install with a driver, if the host has or needs the service."""
    have, needs_fabric = [package.name for package in driver_packages(host)], wants_fabric(desired, host)
    wanted = [s for s in SERVICES if s.packages(have) or (needs_fabric and s is FABRIC_MANAGER)]
    names = [name for service in wanted for name in service.packages(offered)]
    return [*names, *(_subnet_manager(host) if needs_fabric else ())]
