"""Keep system upgrades from changing the driver's packages, with an apt pin or with dnf version locks."""

import re

from ....module_utils.marks import Block
from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version
from ...platform.linux import exact_hold, files
from ...platform.linux.exact_hold import HOLD_PRIORITY, LOCK_FILE, stanza
from ...platform.linux.found_files import Files
from ...platform.linux.packages import Package, Packages, core_packages, driver_packages, is_companion
from ...platform.linux.systems import platform_of
from ..repositories import driver_source
from .driver_prebuilt import kernel_metapackages
from .driver_services import SERVICES
from .driver_set import DRIVER_NAMES, has_akmod, installed_version
from .kernel_hold import holds_kernel

PIN_FILE = "/etc/apt/preferences.d/debuglab-driver"
_DEBUGLAB_LOCKS = Block()
# Pin all architectures. Otherwise apt upgrades a 32-bit library and removes the 64-bit library, because the two must
# have the same version.
_NAMES_FOR_ALL_ARCHITECTURES = [f"{name}:any" for name in DRIVER_NAMES]


def apt_pin(versions: str, priority: int) -> str:
    """Return the text of an apt preferences file that pins NVIDIA's packages to the given driver versions.

    The pin does not affect a package that has no such version, for example the container toolkit.
    """
    return files.HEADER + stanza(_NAMES_FOR_ALL_ARCHITECTURES, versions, priority)


def related_packages_to_hold(host: Host) -> list[Package]:
    """Return the installed packages that must be held with the driver, although they have other version numbers.

    An upgrade of these packages would change the driver, or install a kernel that has no NVIDIA module.
    """
    programs = [service.program for service in SERVICES]
    installed = host.read(Packages).installed
    return [*(p for p in installed if p.transitional or p.name in programs), *kernel_metapackages(host)]


def packages_to_hold(host: Host) -> list[Package]:
    """Return all installed packages that must be held so that an upgrade can't change the driver."""
    return [*(p for p in driver_packages(host) if not is_companion(p.name)), *related_packages_to_hold(host)]


def _apt_hold(desired: Desired, host: Host, version: Version) -> str:
    own = [package for package in driver_packages(host) if package.driver == version]
    # Pin the exact revision on Ubuntu. When Ubuntu retires a driver branch, it publishes a higher revision of the
    # same version, and that revision installs the next branch.
    is_exact = platform_of(host).family == "ubuntu" and driver_source(desired, host) == "distribution"
    builds = sorted({package.version for package in own}) if is_exact else [f"{version}-*"]
    stanzas = [stanza(_NAMES_FOR_ALL_ARCHITECTURES, build, HOLD_PRIORITY) for build in builds]
    stanzas += sorted(
        stanza([package.name], package.version, HOLD_PRIORITY) for package in related_packages_to_hold(host)
    )
    return files.HEADER + "\n".join(stanzas)


def _is_wanted(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_hold"])


def lacks_lock_plugin(desired: Desired, host: Host) -> bool:
    return (_is_wanted(desired) or holds_kernel(desired)) and exact_hold.lacks_lock_plugin(host)


def hold_files(desired: Desired, host: Host) -> files.Wanted:
    version = installed_version(host) if _is_wanted(desired) else None
    found = host.read(Files)
    if platform_of(host).manager == "apt":
        # No pin file is needed if the administrator has run `apt-mark hold` on every package.
        to_hold = [*core_packages(host), *related_packages_to_hold(host)]
        is_held_by_hand = PIN_FILE not in found.contents and all(package.held for package in to_hold)
        return {PIN_FILE: _apt_hold(desired, host, version) if version and not is_held_by_hand else None}
    text = found.text(LOCK_FILE)
    other_text = _DEBUGLAB_LOCKS.removed_from(text)
    if version is None:
        return {LOCK_FILE: other_text} if other_text != text else {}
    locks = {}
    for package in (*driver_packages(host), *related_packages_to_hold(host)):
        epoch, __, build = package.version.rpartition(":")
        # Do not lock the kmod packages that akmods builds: there is one for each kernel, named after the kernel.
        if not (has_akmod(host) and package.name.startswith("kmod-")):
            locks[package.name] = f"{package.name}-{epoch or 0}:{build.partition('-')[0]}-"
    lines = other_text.splitlines()
    # Drop locks on other versions of the driver's packages, because dnf allows every version that any lock names.
    kept = [line for line in lines if line.startswith(locks.get(re.sub(r"-[0-9]+:.*", "", line), ""))]
    lacking = [
        f"{lock}*" for lock in sorted(locks.values()) if not any(line.startswith(lock) for line in kept)
    ]
    if kept == lines and _DEBUGLAB_LOCKS.is_up_to_date(text, lacking):
        return {}
    return {LOCK_FILE: "".join(f"{line}\n" for line in kept) + _DEBUGLAB_LOCKS.text(lacking)}
