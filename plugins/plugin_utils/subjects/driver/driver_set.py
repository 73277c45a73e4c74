"""Find out which driver packages are installed, and which packages a complete driver needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...core.desired import Desired
from ...core.host import Host, PciBus, cached_per_host
from ...core.tables import Generation, generation_of, load_table
from ...core.version import Version
from ...platform.linux.kernel import DriverFiles, Kernels
from ...platform.linux.packages import Packages, core_packages
from ...platform.linux.systems import platform_of
from ..repositories import driver_source
from ..versions import toolkit_release

DRIVER_NAMES = ("*nvidia*", "cuda-drivers*", "libcuda*", "libnv*", "libxnvctrl*")
MODULES = ("open", "proprietary")
_HAS_MODULE = re.compile(r"dkms|^a?kmod-|^linux-modules-nvidia-")
_FIRST_FOR_OPEN, _FIRST_WITHOUT_PROPRIETARY = Version.parse("7.5"), Version.parse("10.0")


@dataclass(frozen=True)
class Recipe:
    compute: tuple[str, ...]
    optional: tuple[str, ...]
    module: dict[str, str]
    desktop: dict[str, str]

    def required(self, module: str, desktop: bool) -> list[str]:
        return [*self.compute, self.module[module], *([self.desktop[module]] if desktop else [])]


def _row_applies(row: dict[str, Any], source: str, branch: int) -> bool:
    return bool(row["repository"] == source and row.get("first", 0) <= branch <= row.get("last", branch))


@cached_per_host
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
        if row["family"] == family and _row_applies(row, source, branch)
    ]


@cached_per_host
def installed_version(host: Host) -> Version | None:
    """Return the version of the installed driver packages.

    If the packages have different versions, return the version of the loaded kernel module, or else the newest.
    """
    versions = {package.driver for package in core_packages(host) if package.driver}
    loaded = host.read(DriverFiles).loaded
    return loaded if loaded in versions else max(versions, default=None)


@cached_per_host
def module_packages(host: Host) -> list[str]:
    names = (package.name for package in host.read(Packages).installed if not package.transitional)
    return [
        name
        for name in names
        if "nvidia" in name and _HAS_MODULE.search(name) and not re.search("no-dkms|-fs", name)
    ]


def has_akmod(host: Host) -> bool:
    """Return True if akmods builds NVIDIA's kernel module. akmods builds it no later than a new kernel's first boot."""
    return any(name.startswith("akmod-") for name in module_packages(host))


def installed_module(host: Host) -> str | None:
    names, found = module_packages(host), host.read(DriverFiles)
    # RPM Fusion has one package for the open and the proprietary module, and chooses between them at build time.
    if has_akmod(host) and found.loaded:
        return found.loaded_module
    return None if not names else "open" if any("open" in name for name in names) else "proprietary"


def is_prebuilt(host: Host) -> bool:
    """Return True if NVIDIA's kernel module does not come from DKMS.

    For example, Ubuntu and Red Hat ship modules that are already built and signed.
    """
    names = module_packages(host)
    return bool(names) and not any("dkms" in name for name in names)


@cached_per_host
def generations_on_bus(host: Host) -> list[Generation | None]:
    return list(dict.fromkeys(generation_of(device.device_id) for device in host.read(PciBus).gpus))


def objection(host: Host, branch: int, module: str) -> str | None:
    """Return the reason why this driver branch and kernel module type can't support the host's GPUs, or None."""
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
    """Return the oldest driver branch for a GPU generation: the branch of the first CUDA toolkit that supports it."""
    release = generation.first_toolkit and toolkit_release(generation.first_toolkit)
    return release.linux_driver.major if release else 0


@cached_per_host
def wanted_module(desired: Desired, host: Host, branch: int) -> str:
    if desired["nvidia_driver_module"] != "auto":
        return str(desired["nvidia_driver_module"])
    usual = "open" if branch >= load_table("linux_packages")["open_by_default_from"] else "proprietary"
    order: Iterable[str] = filter(None, (installed_module(host), usual, *MODULES))
    return next((module for module in order if not objection(host, branch, module)), usual)


@cached_per_host
def version_fault(desired: Desired, host: Host) -> str | None:
    version, wanted = installed_version(host), desired.version("nvidia_driver_version")
    if version is None:
        return "no driver package"
    if wanted and not version.matches(wanted):
        return f"driver {version}"
    reason = objection(host, version.major, wanted_module(desired, host, version.major))
    return reason and f"driver {version}, but {reason}"


@cached_per_host
def package_set_fault(desired: Desired, host: Host, version: Version) -> str | None:
    """Return what is wrong with the installed driver packages, or None if nothing is wrong.

    The packages must be complete, all have one version, and have the wanted module type (open or proprietary).
    """
    core, module = core_packages(host), wanted_module(desired, host, version.major)
    if mismatched := [f"{package.name} {package.driver}" for package in core if package.driver != version]:
        return f"a mixed set: {version}, but {', '.join(mismatched)}"
    if installed_module(host) not in (module, None):
        return f"driver {version} with the {installed_module(host)} module"
    if unfinished := [package.name for package in core if package.unfinished]:
        return f"half installed: {', '.join(unfinished)}"
    lacking = lacking_packages(desired, host, version)
    return f"driver {version} without {', '.join(lacking)}" if lacking else None


def lacking_packages(desired: Desired, host: Host, version: Version) -> list[str]:
    module, have = wanted_module(desired, host, version.major), host.read(Packages).names
    if is_prebuilt(host):
        have |= {recipe.module[module] for recipe in recipes_for(desired, host, version.major)}
    lacking = [
        [name for name in recipe.required(module, desired["nvidia_driver_desktop"]) if name not in have]
        for recipe in recipes_for(desired, host, version.major)
    ]
    return min(lacking, key=len, default=[])


def has_next_module(host: Host) -> bool:
    """Return True if the kernel that boots next has all the kernel modules of the installed driver version."""
    kernels = host.read(Kernels)
    return bool(kernels.next.module_written) and not kernels.module_faults(installed_version(host))
