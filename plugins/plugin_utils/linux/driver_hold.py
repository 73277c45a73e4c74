"""The hold on the driver's packages: an apt pin, or dnf's version locks."""

import re

from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_files import Files
from ..model.linux_packages import Packages
from . import files
from .driver_set import DRIVER_NAMES, core_packages, driver_packages, installed_version
from .systems import platform_of

PIN_FILE = "/etc/apt/preferences.d/debuglab-driver"
LOCK_FILE = "/etc/dnf/plugins/versionlock.list"
LOCK_PLUGIN = "python3-dnf-plugin-versionlock"
_OUR_LOCKS = re.compile(r"(?ms)^# BEGIN debuglab\n.*?^# END debuglab\n")
# Above 1000, apt keeps this version even against a newer one.
_HOLD_PRIORITY = 1001


def apt_pin(versions: str, priority: int) -> str:
    """A package that has no such version, as the container toolkit has not, is left alone."""
    names = " ".join(DRIVER_NAMES)
    return f"{files.HEADER}Package: {names}\nPin: version {versions}\nPin-Priority: {priority}\n"


def _is_wanted(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_hold"])


def lacks_lock_plugin(desired: Desired, host: Host) -> bool:
    return (
        _is_wanted(desired)
        and platform_of(host).manager == "dnf"
        and LOCK_PLUGIN not in host.read(Packages).names
    )


def hold_files(desired: Desired, host: Host) -> files.Wanted:
    version = installed_version(host) if _is_wanted(desired) else None
    found = host.read(Files)
    if platform_of(host).manager == "apt":
        # `apt-mark hold` on every package does as well.
        by_hand = PIN_FILE not in found.contents and all(package.held for package in core_packages(host))
        return {PIN_FILE: apt_pin(f"{version}-*", _HOLD_PRIORITY) if version and not by_hand else None}
    text = found.text(LOCK_FILE)
    theirs = _OUR_LOCKS.sub("", text)
    if version is None:
        return {LOCK_FILE: theirs} if theirs != text else {}
    locks = {}
    for package in driver_packages(host):
        epoch = package.version.rpartition(":")[0] or "0"
        locks[package.name] = f"{package.name}-{epoch}:{package.driver}-"
    lines = theirs.splitlines()
    # dnf allows every version that some line names, so a lock on another one is a gap in the hold.
    kept = [line for line in lines if line.startswith(locks.get(re.sub(r"-[0-9]+:.*", "", line), ""))]
    lacking = [
        f"{lock}*" for lock in sorted(locks.values()) if not any(line.startswith(lock) for line in kept)
    ]
    block = ["# BEGIN debuglab", *lacking, "# END debuglab"] if lacking else []
    if kept == lines and _OUR_LOCKS.findall(text) == (["\n".join([*block, ""])] if block else []):
        return {}
    return {LOCK_FILE: "\n".join([*kept, *block, ""])}
