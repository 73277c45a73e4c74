"""Report inventory variables that debuglab would not apply, and permissions from roles that no longer run."""

import json

from ...core.check import EVERYTHING, Findings, blocked, check, guard, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host
from ...core.subject import Subject
from . import evidence, rule

_APPLIED = "variables that this host's profile allows"


def _as_yaml(name: str, value: object) -> str:
    return f"{name}: {json.dumps(value)}"


def _narrowest_opt_in(subject: Subject, desired: Desired, host: Host) -> str:
    """Return the inventory settings that turn the role on, without the permissions that the user did not ask for."""
    turned_off = [
        _as_yaml(name, value)
        for name, value in subject.strict_values.items()
        if name not in desired.given and subject.has_meaning_on(host.family, name) and desired[name] != value
    ]
    return ", ".join([_as_yaml(f"{subject.role}_managed", True), *turned_off])


def _refusal(subject: Subject, names: list[str], desired: Desired, host: Host) -> Finding:
    allow = (
        f"To apply the reported variable on this host, also set {_narrowest_opt_in(subject, desired, host)}."
    )
    remove = "If the variable is meant for other hosts, move it to the inventory group of those hosts."
    if not desired.is_administered:
        faults = [f"{name} is set, but the profile local does not run {subject.role}" for name in names]
        return blocked(_APPLIED, faults, f"{allow} {remove}")
    has_profile = rule.has_profile(desired, host)
    where = f"a host with the profile {desired['debuglab_profile']}" if has_profile else "a host with no GPU"
    loosening = rule.loosening_variables(subject, desired, host)
    safer_alternatives = [
        text for name in loosening if (text := subject.safer_alternatives.get(host.family, {}).get(name))
    ]
    faults = [f"{name} would loosen {where}" for name in loosening]
    return blocked(_APPLIED, faults, " ".join([*safer_alternatives * has_profile, allow, remove]))


@check(
    "inventory.applied",
    kind=Kind.INVENTORY,
    stops=(EVERYTHING,),
    why="debuglab applies every variable that the inventory sets, or refuses it. It never ignores one.",
    remedy="Set the role's _managed variable to true, or remove the variable for this host.",
)
def variables_are_applied(desired: Desired, host: Host) -> Findings:
    for subject in rule.subjects_with_roles():
        if not (names := rule.variables_not_applied(subject, desired, host)):
            continue
        if subject.role in evidence.ROLES_OF_THE_OPERATOR and evidence.is_run_by_operator(desired, host):
            faults = [f"{name} is not applied, because the GPU Operator runs this node" for name in names]
            remedy = (
                f"Make the setting in NVIDIA's GPU Operator instead, and set {subject.role}_managed: false "
                "for this node."
            )
            yield unknown(_APPLIED, faults, remedy)
        else:
            yield _refusal(subject, names, desired, host)
    for name, setting in rule.unmet_prerequisites(desired, host).items():
        yield blocked(
            "variables that have an effect on this host",
            f"{name} has no effect without {setting}",
            f"Set {setting}, or remove {name} for this host.",
        )


@check(
    "host.grants",
    why="The audit reports each permission that debuglab granted, until it is removed again.",
    remedy="Set ROLE_managed: true for the role that granted the permission. The finding says how to remove it.",
    follows=("inventory.applied",),
)
def grants_are_managed(desired: Desired, host: Host) -> Findings:
    if not desired.is_administered:
        return
    for subject in rule.subjects_with_roles():
        role = subject.role
        if not desired.manages(role) and (signs := evidence.grants_of(subject, desired, host)):
            revoke = subject.how_to_revoke or f"also set {role}_state: absent"
            yield blocked(
                "no permission from a role that is not managed",
                f"{role} loosened this host, and is not managed now",
                f"To keep the role's permissions, set {role}_managed: true. To remove the role's "
                f"permissions, {revoke}.",
                found=f"{role} loosened this host ({', '.join(signs)}), and is not managed now",
            )


@guard(
    "gpu.needed",
    stops=(EVERYTHING,),
    why="The inventory sets a variable that needs an NVIDIA GPU. This host has no GPU and no profile.",
    remedy="Move the variable to the group of your GPU hosts. To prepare this host for a GPU that it will get later, "
    "set debuglab_profile for it.",
)
def gpu_is_there_if_needed(desired: Desired, host: Host) -> Findings:
    if rule.has_profile(desired, host) or not evidence.has_no_gpu_or_driver(host):
        return
    for subject in rule.subjects_with_roles():
        if (
            desired.wants(subject.role)
            and subject.needs_gpu(desired)
            and subject.role not in desired.named_roles
        ):
            yield blocked(
                "an NVIDIA GPU", f"the variables of {subject.role} are set, and the host has no GPU"
            )
