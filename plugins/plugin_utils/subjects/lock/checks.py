"""Check that a lock fits the host, and that its files are available."""

from ...core.check import EVERYTHING, Findings, blocked, check, declare, ok
from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version

FILES = declare(
    "lock.files",
    why="With a lock file, debuglab installs only files whose checksums match the lock file. The host was "
    "not changed.",
    remedy="Restore the missing or changed file that the finding names, or run `debuglab bundle` again. If a "
    "file that the lock file lists can no longer be downloaded, run `debuglab lock` to make a new lock "
    "file.",
)


def platform_name(host: Host) -> str:
    system = host.system
    if host.family == "windows":
        return f"windows {system.machine}"
    # Ubuntu's release is both numbers, as in 24.04. On other systems the second number is only an update.
    release = system.version and (system.version if system.distribution == "ubuntu" else system.version.major)
    return f"{system.distribution} {release} {system.machine}"


@check(
    "lock.platform",
    stops=(EVERYTHING,),
    why="The packages in a lock file work on only one release of one operating system.",
    remedy="Install the operating system that the lock was made for, or run `debuglab lock` for this host.",
)
def lock_platform(desired: Desired, host: Host) -> Findings:
    if desired.build:
        expected, found = desired.build["platform"], platform_name(host)
        fits = found == expected
        if glibc := desired.build.get("glibc"):
            expected, found = f"{expected}, glibc {glibc} or newer", f"{found}, glibc {host.system.glibc}"
            has_glibc = host.system.glibc is not None and host.system.glibc >= Version.parse(glibc)
            fits = has_glibc and desired.build["platform"] == f"linux {host.system.machine}"
        yield (ok if fits else blocked)(expected, found)
