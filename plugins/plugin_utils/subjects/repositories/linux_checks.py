"""Linux: the system, and the repositories that packages come from."""

import re
from dataclasses import replace

from ...core.check import EVERYTHING, LINUX, CheckFunction, Findings, blocked, check, drift_if, ok
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Kind
from ...core.host import Host
from ...core.subject import roles_on
from ...core.tables import load_table
from ...platform.linux.systems import find_platform
from .origin import PACKAGE_ROLES, nvidia_repositories, package_roles
from .sources import repository_owner, sources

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
        or any(desired.wants(role) for role in roles_on("linux") if role not in PACKAGE_ROLES)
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
    remedy="Delete the entry that was added by hand, and run again.",
)
def repository_unambiguous(desired: Desired, host: Host) -> Findings:
    if package_roles(desired, host) and find_platform(host):
        expected = "one sound entry for NVIDIA's repository"
        if fault := _mirror_fault(desired):
            refusal = blocked(
                expected, fault, "Correct the variable.", "No repository can be set up with this value."
            )
            yield replace(refusal, kind=Kind.INVENTORY)
        else:
            conflicts = sources(desired, host).conflicts
            yield blocked(expected, conflicts) if conflicts else ok(expected, "no conflict")


def _repository_check(role: str) -> CheckFunction:
    def repository(desired: Desired, host: Host) -> Findings:
        if repository_owner(desired, host) == role and find_platform(host) and not _mirror_fault(desired):
            wanted = sources(desired, host)
            expected = (
                f"{wanted.url} with its key" if wanted.url else "the system's archive with its non-free parts"
            )
            if not wanted.conflicts:
                is_lacking = wanted.url and not nvidia_repositories(host)
                yield drift_if(
                    wanted.faults, expected, "none, until a package is needed" if is_lacking else "in place"
                )

    return repository


for _id, _role in zip(("driver", "toolkit", "nsight", "containers"), PACKAGE_ROLES, strict=True):
    check(
        f"{_id}.repository",
        role=_role,
        systems=LINUX,
        effects=(Effect.ONLY_WRITES_FILES,) if _role == "nvidia_driver" else (),
        why="Without the repository and its present signing key, nothing can be installed or updated from it.",
    )(_repository_check(_role))
