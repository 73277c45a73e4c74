"""The driver's packages: which are installed, and which make a whole driver."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..model.desired import Desired
from ..model.host import Host, PciBus, Unobserved, remembered
from ..model.linux_kernel import DriverFiles, Fabric
from ..model.linux_packages import Package, Packages, Repositories, Repository
from ..model.version import Version
from ..tables import Generation, generation_of, load_table, toolkit_release
from .systems import platform_of

DRIVER_NAMES = ("*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*")
MODULES = ("open", "proprietary")
# Debian and Ubuntu build these apart from the driver, or keep several versions side by side.
_COMPANION = re.compile(
    r"nvidia-(settings|modprobe|persistenced|xconfig|firmware-.*\.)|libxnvctrl", re.IGNORECASE
)
_FABRIC = re.compile(r"fabric-?manager|nscq|fmdrv")
_HAS_MODULE = re.compile(r"dkms|^kmod-|^linux-modules-nvidia-")
_NVSWITCH_CLASS = 0x0680
_FIRST_FOR_OPEN, _FIRST_WITHOUT_PROPRIETARY = Version.parse("7.5"), Version.parse("10.0")


def is_companion(name: str) -> bool:
    return bool(_COMPANION.match(name))


def is_fabric(name: str) -> bool:
    return bool(_FABRIC.search(name))


@dataclass(frozen=True)
class Recipe:
    compute: tuple[str, ...]
    optional: tuple[str, ...]
    module: dict[str, str]
    desktop: dict[str, str]

    def required(self, module: str, desktop: bool) -> list[str]:
        return [*self.compute, self.module[module], *([self.desktop[module]] if desktop else [])]


def _serves(row: dict[str, Any], source: str, branch: int) -> bool:
    return bool(row["repository"] == source and row.get("first", 0) <= branch <= row.get("last", branch))


@remembered
def recipes_for(desired: Desired, host: Host, branch: int) -> list[Recipe]:
    family, source = platform_of(host).family, driver_source(desired, host)
    return [
        Recipe(
            tuple(name.format(branch=branch) for name in row["compute"]),
            tuple(name.format(branch=branch) for name in row["optional"]),
            {kind: name.format(branch=branch) for kind, name in row["module"].items()},
            {kind: name.format(branch=branch) for kind, name in row["desktop"].items()},
        )
        for row in load_table("linux_packages")["drivers"]
        if row["family"] == family and _serves(row, source, branch)
    ]


def fabric_packages(host: Host, source: str, branch: int) -> list[str]:
    """The first must have the driver's version. Empty where the source has no fabric manager."""
    for row in load_table("linux_packages")["fabric_managers"]:
        if platform_of(host).family in row["families"] and _serves(row, source, branch):
            subnet_manager = ["nvlsm", "infiniband-diags"] if host.read(Fabric).managed_switch else []
            return [row["matching"].format(branch=branch), *row.get("beside", ()), *subnet_manager]
    return []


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


@remembered
def driver_packages(host: Host) -> list[Package]:
    """Every installed package that carries a driver's version."""
    return [package for package in host.read(Packages).installed if package.driver]


@remembered
def core_packages(host: Host) -> list[Package]:
    """Those that must all have one version."""
    return [p for p in driver_packages(host) if not is_companion(p.name) and not is_fabric(p.name)]


@remembered
def installed_version(host: Host) -> Version | None:
    """Of a mixed set, the version that is loaded, or else the newest."""
    versions = {package.driver for package in core_packages(host) if package.driver}
    loaded = host.read(DriverFiles).loaded
    return loaded if loaded in versions else max(versions, default=None)


@remembered
def module_packages(host: Host) -> list[str]:
    names = (package.name for package in host.read(Packages).installed)
    return [
        name
        for name in names
        if "nvidia" in name and _HAS_MODULE.search(name) and not re.search("no-dkms|-fs", name)
    ]


def installed_module(host: Host) -> str | None:
    names = module_packages(host)
    return None if not names else "open" if any("open" in name for name in names) else "proprietary"


def is_prebuilt(host: Host) -> bool:
    """Whether the module comes built and signed, as Ubuntu's and Red Hat's do, and not through DKMS."""
    names = module_packages(host)
    return bool(names) and not any("dkms" in name for name in names)


def trusted_fingerprint(desired: Desired, host: Host) -> str:
    own = re.sub(r"\s|^0x", "", desired["debuglab_nvidia_key_fingerprint"] or "").upper()
    return own or platform_of(host).fingerprint


def nvidia_repositories(host: Host) -> list[Repository]:
    """The entries that lead to NVIDIA's repository for this system, or to a mirror of it."""
    platform = platform_of(host)
    folder = re.compile(
        rf"/({platform.repository}|rhel\$releasever\w*)/({platform.architecture}|\$basearch)$"
    )
    return [entry for entry in host.read(Repositories).enabled if folder.search(entry.url)]


@remembered
def origins(desired: Desired, host: Host) -> dict[str, list[str]]:
    """The core packages by where they came from, less those of which that can't be told."""
    found: dict[str, list[str]] = {}
    keys = (trusted_fingerprint(desired, host), platform_of(host).fingerprint)
    has_repository = bool(nvidia_repositories(host))
    for package in core_packages(host):
        if package.key is not None:
            is_nvidias = any(package.key[-8:] == key[-8:] for key in keys)
        elif package.in_nvidia_index or "@nvidia.com" in package.maintainer:
            is_nvidias = True
        elif package.in_nvidia_index is None and has_repository:
            continue
        else:
            is_nvidias = False
        found.setdefault("nvidia" if is_nvidias else "distribution", []).append(package.name)
    return found


def driver_source(desired: Desired, host: Host) -> str:
    found = list(origins(desired, host))
    return str(desired["nvidia_driver_source"] or (found[0] if len(found) == 1 else "nvidia"))


@remembered
def generations_on_bus(host: Host) -> list[Generation | None]:
    return list(dict.fromkeys(generation_of(device.device_id) for device in host.read(PciBus).gpus))


def objection(host: Host, branch: int, module: str) -> str | None:
    """Why this driver can't serve the host's GPUs."""
    last = load_table("linux_packages")["last_proprietary_branch"]
    for generation in filter(None, generations_on_bus(host)):
        if generation.last_driver and branch > generation.last_driver.major:
            return f"the last driver for a {generation.name} GPU is {generation.last_driver}"
        if generation.first_toolkit and branch < (first := first_branch(generation)):
            return f"the first driver for a {generation.name} GPU is {first}"
        if module == "open" and generation.capability < _FIRST_FOR_OPEN:
            return f"a {generation.name} GPU needs the proprietary module"
        if module == "proprietary" and generation.capability >= _FIRST_WITHOUT_PROPRIETARY:
            return f"a {generation.name} GPU needs the open module"
    return (
        f"the last branch with a proprietary module is {last}"
        if module == "proprietary" and branch > last
        else None
    )


def first_branch(generation: Generation) -> int:
    """That of the first toolkit for the generation."""
    release = generation.first_toolkit and toolkit_release(generation.first_toolkit)
    return release.linux_driver.major if release else 0


@remembered
def wanted_module(desired: Desired, host: Host, branch: int) -> str:
    if desired["nvidia_driver_module"] != "auto":
        return str(desired["nvidia_driver_module"])
    usual = "open" if branch >= load_table("linux_packages")["open_by_default_from"] else "proprietary"
    order: Iterable[str] = filter(None, (installed_module(host), usual, *MODULES))
    return next((module for module in order if not objection(host, branch, module)), usual)


@remembered
def version_fault(desired: Desired, host: Host) -> str | None:
    version, wanted = installed_version(host), desired.version("nvidia_driver_version")
    if version is None:
        return "no driver package"
    if wanted and not version.matches(wanted):
        return f"driver {version}"
    reason = objection(host, version.major, wanted_module(desired, host, version.major))
    return reason and f"driver {version}, but {reason}"


@remembered
def set_fault(desired: Desired, host: Host, version: Version) -> str | None:
    """What keeps the installed packages from being one whole driver of the wanted kind."""
    core, have = core_packages(host), host.read(Packages).names
    module = wanted_module(desired, host, version.major)
    if odd := [f"{package.name} {package.driver}" for package in core if package.driver != version]:
        return f"a mixed set: {version}, but {', '.join(odd)}"
    if installed_module(host) not in (module, None):
        return f"driver {version} with the {installed_module(host)} module"
    if unfinished := [package.name for package in core if package.unfinished]:
        return f"half installed: {', '.join(unfinished)}"
    if is_prebuilt(host):
        have |= {recipe.module[module] for recipe in recipes_for(desired, host, version.major)}
    lacking = [
        [name for name in recipe.required(module, desired["nvidia_driver_desktop"]) if name not in have]
        for recipe in recipes_for(desired, host, version.major)
    ]
    least = min(lacking, key=len, default=[])
    return f"driver {version} without {', '.join(least)}" if least else None


def fabric_faults(desired: Desired, host: Host, version: Version) -> list[str]:
    matching, *beside = fabric_packages(host, driver_source(desired, host), version.major) or [
        "fabric manager"
    ]
    found = {
        package.name: package.driver
        for package in driver_packages(host)
        if is_fabric(package.name) and not package.unfinished
    }
    wrong = [
        f"{name} is {other}, and the driver {version}" for name, other in found.items() if other != version
    ]
    have = host.read(Packages).names
    return wrong or [f"no {name}" for name in (matching, *beside) if name not in have]
