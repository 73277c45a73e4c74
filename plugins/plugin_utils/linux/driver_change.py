"""The one transaction that takes a host from the driver packages that it has to those that it should."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..errors import UserError
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_kernel import DriverFiles, Kernels, natural_order
from ..model.linux_packages import Offer, Packages
from ..model.version import Version
from ..tables import load_table
from . import build_needs, driver_set
from .driver_hold import LOCK_PLUGIN, apt_pin, lacks_lock_plugin
from .driver_set import Recipe
from .systems import platform_of
from .transaction import Request, Transaction, recorded_packages

_OTHER_NAMES = [*build_needs.NAMES, "infiniband-diags", "nvlsm", LOCK_PLUGIN]
# Above the 1001 of the hold on the old version.
_TRANSACTION_PRIORITY = 2000

# For each driver, its packages and the newest build of each.
Shelf = dict[Version, dict[str, str]]


@dataclass(frozen=True)
class _Choice:
    version: Version
    recipe: Recipe
    module: str
    desktop: bool


def request(desired: Desired, host: Host) -> Request | None:
    version = driver_set.installed_version(host)
    if (
        version is None
        or driver_set.version_fault(desired, host)
        or driver_set.set_fault(desired, host, version)
        or _fabric_is_due(desired, host, version)
    ):
        return Request([*driver_set.DRIVER_NAMES, *_OTHER_NAMES], partial(_whole_driver, desired, host))
    if lacks_headers(host) or lacks_lock_plugin(desired, host) or not has_debugger_library(host, version):
        return Request(_OTHER_NAMES, partial(_repairs, desired, host, version))
    return None


def _fabric_is_due(desired: Desired, host: Host, version: Version) -> bool:
    return driver_set.wants_fabric(desired, host) and bool(driver_set.fabric_faults(desired, host, version))


def lacks_headers(host: Host) -> bool:
    kernel = host.read(Kernels).next
    return not (kernel.module_written or kernel.headers or driver_set.is_prebuilt(host))


def has_debugger_library(host: Host, version: Version) -> bool:
    """Drivers before 520 have the debugger's back end inside libcuda."""
    return version.major < 520 or host.read(DriverFiles).has_debugger_library


def _repairs(desired: Desired, host: Host, version: Version, offers: Sequence[Offer]) -> Transaction:
    install = build_needs.headers(host, offers) if lacks_headers(host) else []
    install += [LOCK_PLUGIN] if lacks_lock_plugin(desired, host) else []
    recipes = driver_set.recipes_for(desired, host, version.major)
    holders = [recipe.compute[0] for recipe in recipes if recipe.compute[0] in host.read(Packages).names]
    return Transaction(
        dict.fromkeys(install, ""), reinstall=[] if has_debugger_library(host, version) else holders
    )


def _shelf(offers: Sequence[Offer], source: str) -> Shelf:
    shelf: Shelf = {}
    for offer in sorted(offers, key=lambda offer: natural_order(offer.version)):
        if (version := offer.driver) and offer.nvidia == (source == "nvidia"):
            shelf.setdefault(version, {})[offer.name] = offer.version
    return shelf


def _choices(desired: Desired, host: Host, shelf: Shelf, source: str) -> Iterator[_Choice]:
    """Every whole driver on offer that serves the GPUs."""
    have, old = host.read(Packages).names, driver_set.installed_version(host)
    old_recipes = driver_set.recipes_for(desired, host, old.major) if old else []
    desktop = desired["nvidia_driver_desktop"] or any(
        have & set(recipe.desktop.values()) for recipe in old_recipes
    )
    # Ubuntu has each branch for servers and for desktops, and a host stays with its kind.
    on_plain_names = bool(old) and not any(
        "-server" in package.name for package in driver_set.core_packages(host)
    )
    for version, names in shelf.items():
        module = driver_set.wanted_module(desired, host, version.major)
        if driver_set.objection(host, version.major, module):
            continue
        recipes = driver_set.recipes_for(desired, host, version.major)
        for recipe in reversed(recipes) if on_plain_names else recipes:
            needed = recipe.required(module, desktop)
            if driver_set.wants_fabric(desired, host):
                needed += driver_set.fabric_packages(host, source, version.major)[:1]
            if all(name in names for name in needed):
                yield _Choice(version, recipe, module, desktop)
                break


def _choose(desired: Desired, host: Host, shelf: Shelf, source: str) -> _Choice:
    wanted, old = desired.version("nvidia_driver_version"), driver_set.installed_version(host)
    choices = list(_choices(desired, host, shelf, source))
    supported = load_table("linux_packages")["supported_branches"]

    def preference(choice: _Choice) -> tuple[bool, bool, bool, Version]:
        branch = choice.version.major
        return (
            choice.version == old,
            old is not None and branch == old.major,
            branch in supported,
            choice.version,
        )

    if fitting := [choice for choice in choices if not wanted or choice.version.matches(wanted)]:
        return max(fitting, key=preference)
    versions = sorted(choice.version for choice in choices)
    # Every version of the branch that was asked for, and the newest of each other one.
    shown = {
        version if wanted and version.major == wanted.major else version.major: version
        for version in versions
    }
    where = "NVIDIA's repository" if source == "nvidia" else "The distribution's archive"
    others = (
        f"It has {', '.join(map(str, shown.values()))}: set nvidia_driver_version to one."
        if shown
        else "Try the other nvidia_driver_source."
    )
    raise UserError(f"{where} has no driver {f'{wanted} ' if wanted else ''}for this host's GPUs. {others}")


def _successor(name: str, old: int, new: int, offered: dict[str, str]) -> str | None:
    """A package's name in another branch, where names hold the branch up to 580 and not after it."""
    bare = re.sub(rf"-{old}(?![0-9.])", "", name)
    candidates = (
        name.replace(f"-{old}", f"-{new}"),
        bare,
        re.sub(r"(-server)?(-open)?$", rf"-{new}\g<0>", bare, count=1),
    )
    return next((candidate for candidate in candidates if candidate in offered), None)


def _of_other_module(name: str, choice: _Choice, offered: dict[str, str]) -> bool:
    if name in choice.recipe.required(choice.module, desktop=True):
        return False
    if name in (*choice.recipe.module.values(), *choice.recipe.desktop.values()) or name.startswith(
        "cuda-drivers"
    ):
        return choice.module == "open" or "open" in name
    return f"{name}-open" in offered if choice.module == "open" else "open" in name.split("-")


def _whole_driver(desired: Desired, host: Host, offers: Sequence[Offer]) -> Transaction:
    source, uses_apt = driver_set.driver_source(desired, host), platform_of(host).manager == "apt"
    shelf = _shelf(offers, source)
    choice = _choose(desired, host, shelf, source)
    offered, branch = shelf[choice.version], choice.version.major
    old = driver_set.driver_packages(host)
    stays_prebuilt = driver_set.is_prebuilt(host) and (choice.version, choice.module) == (
        driver_set.installed_version(host),
        driver_set.installed_module(host),
    )

    names = [*choice.recipe.required(choice.module, choice.desktop), *choice.recipe.optional]
    names = [name for name in names if not (stays_prebuilt and "dkms" in name)]
    if driver_set.wants_fabric(desired, host):
        names += driver_set.fabric_packages(host, source, branch)
    for package in old:
        successor = _successor(package.name, package.driver.major if package.driver else 0, branch, offered)
        if successor and not _of_other_module(successor, choice, offered):
            names.append(successor)
    any_version = {offer.name for offer in offers if not offer.driver}
    install = {name: offered.get(name, "") for name in names if name in offered or name in any_version}
    if not stays_prebuilt:
        install |= dict.fromkeys([*build_needs.headers(host, offers), *build_needs.dkms(host, offers)], "")
    if lacks_lock_plugin(desired, host):
        install[LOCK_PLUGIN] = ""

    remove = [
        package.name
        for package in old
        if package.name not in install
        and not driver_set.is_companion(package.name)
        and (package.driver != choice.version or _of_other_module(package.name, choice, offered))
    ]
    # NVIDIA's repository may have the archive's driver too, with another revision.
    builds = f"{choice.version}-*" if source == "nvidia" else offered[choice.recipe.compute[0]]
    others = [f"*-{version}" for version in sorted(shelf) if version != choice.version]
    return Transaction(
        install,
        remove=sorted(set(remove)),
        pin=apt_pin(builds, _TRANSACTION_PRIORITY) if uses_apt else "",
        exclude=[] if uses_apt else others,
        moves_driver=True,
        # What replaces a driver that was found on the host is not ours to take away.
        record=not old
        or any(package.name in (recorded_packages(host, "nvidia_driver") or ()) for package in old),
    )
