"""The hold on the driver's packages: an apt pin, or dnf's version locks."""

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
from .driver_prebuilt import kernel_followers
from .driver_services import SERVICES
from .driver_set import DRIVER_NAMES, has_akmod, installed_version
from .kernel_hold import holds_kernel

PIN_FILE = "/etc/apt/preferences.d/debuglab-driver"
_OUR_LOCKS = Block()
# Otherwise an upgrade raises a 32-bit library, and removes its 64-bit twin, which must be of the same version.
_OF_ANY_ARCHITECTURE = [f"{name}:any" for name in DRIVER_NAMES]


def apt_pin(versions: str, priority: int) -> str:
    """A package that has no such version, as the container toolkit has not, is left alone."""
    return files.HEADER + stanza(_OF_ANY_ARCHITECTURE, versions, priority)


def held_beside(host: Host) -> list[Package]:
    """Packages with versions of their own, whose upgrade would change the driver or leave a kernel without it."""
    programs = [service.program for service in SERVICES]
    installed = host.read(Packages).installed
    return [*(p for p in installed if p.transitional or p.name in programs), *kernel_followers(host)]


def held_set(host: Host) -> list[Package]:
    """What any hold on the driver has to cover."""
    return [*(p for p in driver_packages(host) if not is_companion(p.name)), *held_beside(host)]


def _apt_hold(desired: Desired, host: Host, version: Version) -> str:
    own = [package for package in driver_packages(host) if package.driver == version]
    # Ubuntu retires a branch with a higher revision of the same version, which installs the next branch.
    is_exact = platform_of(host).family == "ubuntu" and driver_source(desired, host) == "distribution"
    builds = sorted({package.version for package in own}) if is_exact else [f"{version}-*"]
    stanzas = [stanza(_OF_ANY_ARCHITECTURE, build, HOLD_PRIORITY) for build in builds]
    stanzas += sorted(stanza([package.name], package.version, HOLD_PRIORITY) for package in held_beside(host))
    return files.HEADER + "\n".join(stanzas)


def _is_wanted(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_hold"])


def lacks_lock_plugin(desired: Desired, host: Host) -> bool:
    return (_is_wanted(desired) or holds_kernel(desired)) and exact_hold.lacks_lock_plugin(host)


def hold_files(desired: Desired, host: Host) -> files.Wanted:
    version = installed_version(host) if _is_wanted(desired) else None
    found = host.read(Files)
    if platform_of(host).manager == "apt":
        # `apt-mark hold` on every package does as well.
        to_hold = [*core_packages(host), *held_beside(host)]
        by_hand = PIN_FILE not in found.contents and all(package.held for package in to_hold)
        return {PIN_FILE: _apt_hold(desired, host, version) if version and not by_hand else None}
    text = found.text(LOCK_FILE)
    theirs = _OUR_LOCKS.removed_from(text)
    if version is None:
        return {LOCK_FILE: theirs} if theirs != text else {}
    locks = {}
    for package in (*driver_packages(host), *held_beside(host)):
        epoch, __, build = package.version.rpartition(":")
        # akmods makes a package for each kernel, and names it after that.
        if not (has_akmod(host) and package.name.startswith("kmod-")):
            locks[package.name] = f"{package.name}-{epoch or 0}:{build.partition('-')[0]}-"
    lines = theirs.splitlines()
    # dnf allows every version that some line names, so a lock on another one is a gap in the hold.
    kept = [line for line in lines if line.startswith(locks.get(re.sub(r"-[0-9]+:.*", "", line), ""))]
    lacking = [
        f"{lock}*" for lock in sorted(locks.values()) if not any(line.startswith(lock) for line in kept)
    ]
    if kept == lines and _OUR_LOCKS.is_up_to_date(text, lacking):
        return {}
    return {LOCK_FILE: "".join(f"{line}\n" for line in kept) + _OUR_LOCKS.text(lacking)}
