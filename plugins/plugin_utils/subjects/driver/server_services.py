"""Manage the driver's optional server parts: nvidia-persistenced, IMEX, DCGM and the nvidia-peermem module.

debuglab manages a part only if the inventory asks for it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from ....module_utils.ordering import natural_order
from ....module_utils.records import DRIVER, record_text
from ...core.desired import Desired
from ...core.errors import UserError
from ...core.host import Host
from ...core.subject import Variables
from ...core.version import Version
from ...platform.linux import files, records
from ...platform.linux.found_files import Symlink
from ...platform.linux.kernel import DriverFiles, Kernels
from ...platform.linux.packages import Offer, Packages
from ...platform.linux.unit import Unit
from ..versions import toolkit_releases
from .driver_services import IMEX as IMEX_PACKAGES
from .driver_set import generations_on_bus

DCGM_NAMES = "datacenter-gpu-manager*"
_DCGM_CORE = "datacenter-gpu-manager-4-core"
IMEX_NODES = "/etc/nvidia-imex/nodes_config.cfg"
_PEERMEM_FILE = "/etc/modules-load.d/debuglab-peermem.conf"


@dataclass(frozen=True)
class Services:
    PROBE: ClassVar[str] = "services"
    running: Mapping[str, bool | None]  # by program name; None if other users' processes are hidden
    has_imex_nodes: bool
    peermem_loaded: bool
    peermem_listed: bool  # whether a file that debuglab did not write loads it at boot


@dataclass(frozen=True)
class Daemon:
    name: str
    service: str
    program: str

    @property
    def variable(self) -> str:
        return f"nvidia_driver_{self.name}"

    @property
    def unit(self) -> Unit:
        return Unit(
            name=self.service, role="nvidia_driver", wanted=lambda desired: desired[self.variable] or None
        )

    def is_installed(self, host: Host) -> bool:
        state = self.unit.state(host)
        return bool(state and (state.exists or self.unit.overruled_by(True, host)))

    def lacks_configuration(self, host: Host) -> bool:
        return self is IMEX and not host.read(Services).has_imex_nodes


PERSISTENCED = Daemon("persistenced", "nvidia-persistenced.service", "nvidia-persistenced")
IMEX = Daemon("imex", "nvidia-imex.service", "nvidia-imex")
DCGM = Daemon("dcgm", "nvidia-dcgm.service", "nv-hostengine")
DAEMONS = (PERSISTENCED, IMEX, DCGM)


def wanted_daemons(desired: Desired) -> list[Daemon]:
    return [daemon for daemon in DAEMONS if daemon.unit.wanted_by(desired)]


def wants_peermem(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_peermem"])


def is_any_wanted(desired: Desired) -> bool:
    return bool(wanted_daemons(desired)) or wants_peermem(desired)


def uninstalled(desired: Desired, host: Host) -> list[Daemon]:
    return [daemon for daemon in wanted_daemons(desired) if not daemon.is_installed(host)]


def _dcgm_packages(host: Host, driver: Version) -> list[str]:
    """Return the DCGM packages that the host needs. NVIDIA builds one package for each major CUDA release.

    The host needs the package for the driver's CUDA release, and an older package for each GPU that this CUDA
    release no longer supports.
    """
    releases = [row.version for row in toolkit_releases() if row.linux_driver.major <= driver.major]
    choices = [releases, *(filter(gpu.supports_toolkit, releases) for gpu in generations_on_bus(host) if gpu)]
    majors = {max([11, *(release.major for release in choice)]) for choice in choices}
    return [f"datacenter-gpu-manager-4-cuda{major}" for major in sorted(majors)]


def _extra_dcgm_packages(
    desired: Desired, host: Host, driver: Version, offers: Sequence[Offer]
) -> dict[str, str]:
    """Return the extra DCGM packages for a host that already has DCGM 4 and gets a driver for another CUDA release.

    Use the installed DCGM version if the repository still has that version.
    """
    installed = {package.name: package.version for package in host.read(Packages).installed}
    if DCGM not in wanted_daemons(desired) or _DCGM_CORE not in installed:
        return {}
    lacking = set(_dcgm_packages(host, driver)) - installed.keys()
    offered = [offer for offer in offers if offer.name in lacking]
    same = {offer.name: offer.version for offer in offered if offer.version == installed[_DCGM_CORE]}
    return {offer.name: "" for offer in offered} | same


def packages_for(desired: Desired, host: Host, driver: Version, offers: Sequence[Offer]) -> dict[str, str]:
    """Return the missing packages of the wanted daemons, each with the version to install.

    A package that is versioned like the driver gets the driver's version.
    """
    in_order = sorted(offers, key=lambda offer: natural_order(offer.version))
    of_driver = {offer.name: offer.version for offer in in_order if offer.driver == driver}
    # In Ubuntu's own repository, the persistence daemon is part of the nvidia-compute-utils package.
    utilities = [name for name in of_driver if name.startswith("nvidia-compute-utils-")]
    has_own_package = any(offer.name == "nvidia-persistenced" for offer in offers)
    names = {
        PERSISTENCED: ["nvidia-persistenced"] if has_own_package or not utilities else None,
        IMEX: IMEX_PACKAGES.packages(of_driver),
        DCGM: _dcgm_packages(host, driver),
    }
    install: dict[str, str] = {}
    for daemon in uninstalled(desired, host):
        if (needed := names[daemon]) is None:
            continue
        if not needed or not {offer.name for offer in offers}.issuperset(needed):
            raise UserError(
                f"No repository of this host has {daemon.program} for driver {driver}. Add NVIDIA's "
                f"repository, or unset {daemon.variable}."
            )
        install |= {name: of_driver.get(name, "") for name in needed}
    return _extra_dcgm_packages(desired, host, driver, offers) | install


def peermem_files(desired: Desired, host: Host) -> files.Wanted:
    if not wants_peermem(desired):
        return {_PEERMEM_FILE: None}
    return {} if host.read(Services).peermem_listed else {_PEERMEM_FILE: f"{files.HEADER}nvidia-peermem\n"}


def enabled_by_debuglab(host: Host) -> list[str]:
    record = records.read(host, DRIVER)
    return record["enabled"] if record else []


def wanted_files(desired: Desired, host: Host) -> files.Wanted:
    """Return the files that enable or disable the daemons and nvidia-peermem at boot.

    debuglab removes a systemd link only if its record on the host says that debuglab created the link.
    """
    enabled = set()
    links: dict[str, str | Symlink | None] = {}
    for daemon in DAEMONS:
        unit, was_enabled = daemon.unit, daemon.service in enabled_by_debuglab(host)
        if not unit.wanted_by(desired):
            links |= dict(unit.own_files(None)) if was_enabled else {}
        elif daemon.is_installed(host) and not (unit.after_boot(host) or unit.overruled_by(True, host)):
            links |= dict(unit.own_files(True))
            enabled.add(daemon.service)
        elif was_enabled:
            enabled.add(daemon.service)
    record = record_text({"enabled": sorted(enabled)}) if enabled else None
    return {DRIVER.path: record, **links, **peermem_files(desired, host)}


def to_start(desired: Desired, host: Host, driver: Version | None) -> list[str]:
    """Return the wanted daemons' units that are not running and can be started now.

    A daemon starts only if the loaded kernel module has the same version as the installed driver.
    """
    if not (driver and host.read(DriverFiles).loaded == driver and host.read(Kernels).systemd):
        return []
    return [
        daemon.service
        for daemon in wanted_daemons(desired)
        if daemon.is_installed(host)
        and not (daemon.unit.overruled_by(True, host) or daemon.lacks_configuration(host))
        and not host.read(Services).running[daemon.program]
    ]


def should_load_peermem(desired: Desired, host: Host, driver: Version | None) -> bool:
    is_loaded = driver is not None and host.read(DriverFiles).loaded == driver
    return wants_peermem(desired) and is_loaded and not host.read(Services).peermem_loaded


def describe(host: Host) -> Variables:
    if Services.PROBE not in host.survey:
        return {}
    found = host.read(Services)
    described = {d.variable: bool(found.running[d.program] and d.unit.after_boot(host)) for d in DAEMONS}
    return described | {"nvidia_driver_peermem": found.peermem_loaded}
