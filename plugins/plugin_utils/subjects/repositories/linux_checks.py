"""Check that a Linux system is supported, and that its package repositories are set up."""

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
from .origin import MIRROR_URL, PACKAGE_ROLES, nvidia_repositories, package_roles
from .sources import repository_owner, sources


@check(
    "system.supported",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="debuglab must know a distribution's package names, repositories and configuration files to manage it.",
    remedy="Set debuglab_profile: local for this host. The local profile installs no system packages.",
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
    if mirror and not MIRROR_URL.fullmatch(mirror):
        return "debuglab_nvidia_mirror is not a plain http or https URL without a password"
    if fingerprint and not re.fullmatch(r"(0x)?(\s*[0-9A-Fa-f]){40}", fingerprint):
        return "debuglab_nvidia_key_fingerprint is not 40 hexadecimal digits"
    return None


@check(
    "repository.unambiguous",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="apt refuses to work if a repository is listed twice with different signing keys, or with an outdated key.",
    remedy="Delete the repository entry that was added by hand, then run the playbook again.",
)
def repository_unambiguous(desired: Desired, host: Host) -> Findings:
    if package_roles(desired, host) and find_platform(host):
        expected = "one valid entry for NVIDIA's repository"
        if fault := _mirror_fault(desired):
            refusal = blocked(
                expected,
                fault,
                "Correct the variable.",
                "debuglab can't set up NVIDIA's repository if debuglab_nvidia_mirror or "
                "debuglab_nvidia_key_fingerprint is invalid.",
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
                f"{wanted.url} with its key"
                if wanted.url
                else "the distribution's repository with its non-free components"
            )
            if not wanted.conflicts:
                is_lacking = wanted.url and not nvidia_repositories(host)
                yield drift_if(
                    wanted.faults,
                    expected,
                    "not set up; debuglab adds it when it has to install a package"
                    if is_lacking
                    else "in place",
                )

    return repository


for _id, _role in zip(("driver", "toolkit", "nsight", "containers"), PACKAGE_ROLES, strict=True):
    check(
        f"{_id}.repository",
        role=_role,
        systems=LINUX,
        effects=(Effect.ONLY_WRITES_FILES,) if _role == "nvidia_driver" else (),
        why="Packages can be installed or updated only if the host has the repository and its current signing key.",
    )(_repository_check(_role))
