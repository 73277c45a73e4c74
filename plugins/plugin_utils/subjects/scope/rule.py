"""Decide which roles are managed on a host, that is, which roles debuglab runs and audits.

For each role, debuglab uses the first of the following cases that applies:

- If the inventory sets ROLE_managed, that value decides whether the role is managed.
- A role that belongs to the host's debuglab_profile is managed. The default debuglab_profile does not apply to a host
  that has no GPU.
- With `debuglab_profile: local`, a role that does not belong to the local profile is not managed.
- A role outside the host's profile is managed if the inventory sets one of the role's variables. A role that is managed
  only because of a variable does only what the inventory asks. If a variable would grant a permission, the role is not
  managed, and checks.py refuses the variable.
- If a role granted permissions earlier and the inventory no longer asks for the role, the role runs with
  `ROLE_state: absent` to remove the permissions.
"""

from collections.abc import Iterable
from dataclasses import replace

from ...core.desired import Desired
from ...core.host import Host
from ...core.specs import role_spec
from ...core.subject import DECLARED, Subject, Variables
from . import evidence

# With one of these, the inventory expects something of a host even if it manages no role there.
_EXPECTATIONS = ("verify_gpu_count", "verify_gpus", "debuglab_targets")
# The check driver.unmanaged_version compares it with the host's driver, whoever installed that.
_CHECKED_ANYWAY = ("nvidia_driver_version",)


def subjects_with_roles() -> list[Subject]:
    return [subject for subject in DECLARED if subject.role]


def variables_of(roles: Iterable[str]) -> set[str]:
    """Return the names of these roles' variables, except ROLE_managed."""
    return {name for role in roles for name in role_spec(role)["options"] if name != f"{role}_managed"}


def has_profile(desired: Desired, host: Host | None) -> bool:
    is_chosen = "debuglab_profile" in desired.given or desired.is_controller
    return is_chosen or host is None or evidence.has_gpu(host)


def variables_set_for(subject: Subject, desired: Desired, host: Host | None) -> list[str]:
    """Return the role's variables that the inventory sets, and that have a meaning on this host's system."""
    if host and host.family not in subject.systems:
        return []
    names = [
        name
        for name in role_spec(subject.role)["options"]
        if name in desired.given and desired[name] not in ([], {})
    ]
    return [name for name in names if not host or subject.has_meaning_on(host.family, name)]


def loosening_variables(subject: Subject, desired: Desired, host: Host | None) -> list[str]:
    strict = subject.strict_values
    names = variables_set_for(subject, desired, host)
    return [name for name in names if name in strict and desired[name] != strict[name]]


def _decide(subject: Subject, desired: Desired, host: Host | None, keep: str | None) -> Variables:
    """Decide whether a role runs on the host, and return ROLE_managed with any other variables that this sets."""
    role, managed = subject.role, f"{subject.role}_managed"
    is_absent = desired[f"{role}_state"] == "absent"
    if managed in desired.given:
        return {managed: desired[managed]}
    if desired["debuglab_profile"] in subject.profiles and has_profile(desired, host):
        return {managed: True}
    if not desired.is_administered:
        return {managed: False}
    if is_absent:
        has_work = bool(host and evidence.was_changed_by_debuglab(desired, host))
        return {managed: has_work or role == keep or f"{role}_state" in desired.given}
    if loosening_variables(subject, desired, host):
        return {managed: False}
    if variables_set_for(subject, desired, host):
        return {managed: True} | {k: v for k, v in subject.strict_values.items() if k not in desired.given}
    # A debug host whose GPU has failed has no profile either, and must keep its settings.
    if role == keep or (host and has_profile(desired, host) and evidence.grants_of(subject, desired, host)):
        return {managed: True, f"{role}_state": "absent"}
    return {managed: False}


def with_managed_roles(desired: Desired, host: Host | None = None, keep: str | None = None) -> Desired:
    """Return `desired` with ROLE_managed set for every role.

    If `host` is None because no data was collected yet, the host is assumed to have a GPU.

    `keep` names the Ansible role that is running now. The running role stays managed even after it has removed the
    permissions that were the reason to run it.
    """
    values = dict(desired.values)
    for subject in subjects_with_roles():
        values |= _decide(subject, desired, host, keep)
    return replace(desired, values=values)


def for_host(desired: Desired, host: Host, keep: str | None = None) -> Desired:
    """Return `desired` with ROLE_managed set for every role, based on the data collected from the host.

    On a node that NVIDIA's GPU Operator runs, the driver, GPU mode and container roles are turned off, because a
    driver from debuglab would take the place of the Operator's driver.
    """
    desired = with_managed_roles(desired, host, keep)
    if not evidence.is_run_by_operator(desired, host):
        return desired
    dropped = {f"{role}_managed": False for role in evidence.ROLES_OF_THE_OPERATOR if desired.wants(role)}
    return replace(desired, values={**desired.values, **dropped}, given=desired.given - dropped.keys())


def variables_not_applied(subject: Subject, desired: Desired, host: Host) -> list[str]:
    """Return the role's variables that the inventory sets, but that have no effect because the role does not run.

    The result is empty if the inventory itself turns the role off.
    """
    role = subject.role
    if desired.manages(role) or f"{role}_managed" in desired.given or desired["debuglab_state"] == "absent":
        return []
    strict = subject.strict_values
    return [
        name
        for name in variables_set_for(subject, desired, host)
        if name not in _CHECKED_ANYWAY and not (name in strict and desired[name] == strict[name])
    ]


def unmet_prerequisites(desired: Desired, host: Host) -> dict[str, str]:
    """Return each variable that has no effect although its role runs, with the setting that the variable needs."""
    return {
        name: prerequisite.setting
        for subject in subjects_with_roles()
        if desired.wants(subject.role)
        for name, prerequisite in subject.prerequisites.get(host.family, {}).items()
        if name in desired.given and desired[name] and not prerequisite.is_met(desired)
    }


def variables_with_prerequisites() -> set[str]:
    return {name for subject in DECLARED for names in subject.prerequisites.values() for name in names}


def is_skipped(desired: Desired, host: Host) -> bool:
    """Return True if the host has no GPU, and the inventory requests no role or test for the host."""
    is_asked = (
        any(desired.manages(s.role) and host.family in s.systems for s in subjects_with_roles())
        or any(variables_not_applied(subject, desired, host) for subject in subjects_with_roles())
        or any(desired[name] for name in _EXPECTATIONS)
        or desired["verify_proof"] == "required"
    )
    return (
        desired.is_administered
        and not is_asked
        and evidence.has_no_gpu_or_driver(host)
        and not evidence.was_changed_by_debuglab(desired, host)
    )
