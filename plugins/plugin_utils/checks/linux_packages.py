"""Linux: the system, and the repositories that packages come from."""

import re

from ..linux.repositories import repository_owner, sources
from ..linux.systems import find_platform, package_roles
from ..model.desired import Desired
from ..model.host import Host
from ..tables import load_table
from .registry import (
    EVERYTHING,
    LINUX,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift_if,
    ok,
)

_MIRROR = re.compile(r"https?://[\w.:\[\]-]+(/[\w./~%+-]*)?", re.ASCII)


@check(
    "system.supported",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="Package names, repositories and the places of settings differ from one system to the next.",
    remedy="Use debuglab_profile: local on this host, which needs no packages of the system's.",
)
def system_supported(desired: Desired, host: Host) -> Findings:
    if not (
        package_roles(desired, host)
        or any(map(desired.wants, ("gpu_mode", "debug_access", "debug_firewall")))
    ):
        return
    system, names = host.system, [row["name"] for row in load_table("linux_systems")["systems"]]
    found = f"{system.distribution} {system.version or 'without a version'} on {system.machine}"
    yield (ok if find_platform(host) else blocked)(f"{', '.join(names)}; on x86-64 or Arm", found)


def _mirror_fault(desired: Desired) -> str | None:
    mirror, fingerprint = desired["debuglab_nvidia_mirror"], desired["debuglab_nvidia_key_fingerprint"]
    if mirror and not _MIRROR.fullmatch(mirror):
        return "debuglab_nvidia_mirror is not a plain http or https URL without a password"
    if fingerprint and not re.fullmatch(r"(0x)?(\s*[0-9A-Fa-f]){40}", fingerprint):
        return "debuglab_nvidia_key_fingerprint is not 40 hexadecimal digits"
    return None


@check(
    "repository.unambiguous",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="apt refuses to work when one repository is listed twice with different keys, or with a stale one.",
    remedy="Delete the entry that was added by hand, or correct the variable, and run again.",
)
def repository_unambiguous(desired: Desired, host: Host) -> Findings:
    if package_roles(desired, host) and find_platform(host):
        found = _mirror_fault(desired) or "; ".join(sources(desired, host).conflicts)
        yield (blocked if found else ok)("one sound entry for NVIDIA's repository", found or "no conflict")


def _repository_check(role: str) -> CheckFunction:
    def repository(desired: Desired, host: Host) -> Findings:
        if repository_owner(desired, host) == role and find_platform(host) and not _mirror_fault(desired):
            wanted = sources(desired, host)
            expected = (
                f"{wanted.url} with its key" if wanted.url else "the system's archive with its non-free parts"
            )
            if not wanted.conflicts:
                yield drift_if(wanted.faults, expected, "in place")

    return repository


for _id, _role in (("driver", "nvidia_driver"), ("toolkit", "cuda_toolkit"), ("nsight", "nsight")):
    check(
        f"{_id}.repository",
        role=_role,
        systems=LINUX,
        why="Without the repository and its present signing key, nothing can be installed or updated from it.",
    )(_repository_check(_role))
