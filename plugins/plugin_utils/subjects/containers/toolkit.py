"""The packages of NVIDIA's container toolkit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from ....module_utils.ordering import natural_order
from ...core.desired import Desired
from ...core.errors import UserError
from ...core.host import Host
from ...core.version import Version
from ...platform.linux.exact_hold import LOCK_PLUGIN, ExactHold, lacks_lock_plugin
from ...platform.linux.package_files import damaged_files
from ...platform.linux.packages import Offer, Package, Packages
from ...platform.linux.transaction import Request, Transaction, recorded_packages
from ..repositories import package_roles
from .engines import ROLE, wanted_engines

NAMES = (
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
)
HOLD = ExactHold("containers")
_PROGRAMS_FOR = {
    "docker": ("nvidia-container-runtime", "nvidia-container-runtime-hook"),
    "containerd": ("nvidia-container-runtime",),
}


@dataclass(frozen=True)
class Spec:
    file: str
    is_public: bool
    version: str = ""
    names: Sequence[str] = ()
    driver: str = ""
    missing: Sequence[str] = ()
    renumbered: Sequence[str] = ()
    damage: str = ""  # why an engine can't use it at all


@dataclass(frozen=True)
class ContainerToolkit:
    PROBE: ClassVar[str] = "container_toolkit"
    programs: Sequence[str]
    specs: Sequence[Spec]  # the last one wins
    refresh_omits_gids: bool = False  # whether NVIDIA's service is set up to write a spec for old engines


def applies(desired: Desired, host: Host) -> bool:
    return ROLE in package_roles(desired, host)


def installed(host: Host) -> list[Package]:
    return [package for package in host.read(Packages).installed if package.name in NAMES]


def installed_version(host: Host) -> Version | None:
    return max(filter(None, (Version.find(package.version) for package in installed(host))), default=None)


def lacking_programs(desired: Desired, host: Host) -> list[str]:
    needed = {"nvidia-ctk", *(p for name in wanted_engines(desired) for p in _PROGRAMS_FOR.get(name, ()))}
    return sorted(needed - set(host.read(ContainerToolkit).programs))


def fault(desired: Desired, host: Host) -> str | None:
    """What is wrong with the packages that are there."""
    packages, wanted = installed(host), desired.version("gpu_containers_version")
    versions = {Version.find(package.version) for package in packages}
    if len(versions) > 1 or (wanted and not all(found and found.matches(wanted) for found in versions)):
        return ", ".join(f"{package.name} {package.version}" for package in packages)
    unfinished = [f"{package.name} is half installed" for package in packages if package.unfinished]
    return "; ".join([*unfinished, *damaged_files(host, NAMES).values()]) or None


def to_hold(desired: Desired, host: Host) -> list[Package]:
    return installed(host) if desired.wants(ROLE) and desired["gpu_containers_hold"] else []


def _needs_lock_plugin(desired: Desired, host: Host) -> bool:
    return bool(desired["gpu_containers_hold"]) and lacks_lock_plugin(host)


def request(desired: Desired, host: Host) -> Request | None:
    if not applies(desired, host):
        return None
    if lacking_programs(desired, host) or fault(desired, host):
        return Request([*NAMES, LOCK_PLUGIN], partial(_one_version, desired, host))
    if _needs_lock_plugin(desired, host):
        return Request([LOCK_PLUGIN], lambda offers: Transaction({LOCK_PLUGIN: ""}))
    return None


def _one_version(desired: Desired, host: Host, offers: Sequence[Offer]) -> Transaction:
    """All four are named, since apt would take the newest of each. What is there stays, unless another is asked for."""
    offered = {(offer.name, offer.version) for offer in offers}
    builds = sorted(
        {v for __, v in offered if all((name, v) in offered for name in NAMES)}, key=natural_order
    )
    have, wanted = installed_version(host), desired.version("gpu_containers_version")
    aim = have if have and (not wanted or have.matches(wanted)) else wanted
    fitting = [b for b in builds if not aim or ((found := Version.find(b)) and found.matches(aim))]
    if not fitting:
        others = f"They have {', '.join(builds[-5:])}: set gpu_containers_version." if builds else ""
        raise UserError(f"No repository has all of the container toolkit {aim or ''}".strip() + f". {others}")
    recorded = recorded_packages(host, ROLE) or ()
    return Transaction(
        dict.fromkeys(NAMES, fitting[-1]) | ({LOCK_PLUGIN: ""} if _needs_lock_plugin(desired, host) else {}),
        reinstall=sorted(damaged_files(host, NAMES)) if aim == have else [],
        moves_held=True,
        # A toolkit that was found on the host is not ours to take away, nor is what it came to need.
        record=not have or any(name in recorded for name in NAMES),
    )
