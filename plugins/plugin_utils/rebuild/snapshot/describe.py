"""Turn the data collected from a working host into the inventory variables that describe it."""

from collections.abc import Callable

from ...core.desired import Desired
from ...core.finding import OPEN, Finding
from ...core.host import Host
from ...core.subject import Variables, roles_on
from ...core.waivers import Waivers
from ...subjects.registry import BY_ROLE, ROLES, SUBJECTS, all_options, implied_defaults, judge, roles_in
from ...subjects.scope import for_host, unmet_prerequisites
from .waivers import new_waivers

Resolve = Callable[[Variables], Desired]


def describe(surveyed_with: Desired, host: Host, given: Variables, resolve: Resolve) -> Variables:
    """Return the host's variables, without those that have their default value.

    `given` has the inventory variables that debuglab can't derive from the host itself, such as debuglab_profile or a
    mirror's address.
    """
    found = surveyed_variables(surveyed_with, host)
    profile = given.get("debuglab_profile") or _closest_profile(found, host)
    variables = {**given, **found, "debuglab_profile": profile}
    # If the inventory calls the host a server, a permission that was opened by hand must not become the rule.
    is_server = given.get("debuglab_profile") == "server"
    restricted = [
        role
        for role in ROLES
        if BY_ROLE[role].strict_values and not given.get(f"{role}_managed", not is_server)
    ]
    variables |= {f"{role}_managed": False for role in restricted}
    variables = _of_managed_roles(variables)
    without_effect = unmet_prerequisites(resolve(variables), host)
    variables = {name: value for name, value in variables.items() if name not in without_effect}
    for subject in SUBJECTS:
        for name, values in (
            subject.snapshot_trials.items() if variables.get(f"{subject.role}_managed") else ()
        ):
            variables[name] = min(
                values, key=lambda value: len(_open(resolve({**variables, name: value}), host))
            )
    if "debug_access" in restricted and "debug_access_managed" not in given:
        variables |= _access_of_named_users(found, host)
    # The role can't take over some drivers, such as one from NVIDIA's runfile.
    reasons = judge(resolve(variables), host, ROLES).obstacles.get("nvidia_driver", ())
    if any(reason.id.startswith("driver.") for reason in reasons):
        variables = _of_managed_roles(variables | {"nvidia_driver_managed": False})
    variables = _without_defaults(variables, host, resolve)
    if waivers := new_waivers(for_host(resolve(variables), host), host):
        variables["debuglab_waivers"] = [*variables.get("debuglab_waivers", ()), *waivers]
    return variables


def surveyed_variables(surveyed_with: Desired, host: Host) -> Variables:
    """Return all variables that debuglab derives from the host's data, even if the snapshot will drop them."""
    found: Variables = {f"{role}_managed": False for role in ROLES}
    for subject in SUBJECTS:
        if host.family in subject.snapshot:
            found |= subject.snapshot[host.family](surveyed_with, host, found)
    return found


def _access_of_named_users(found: Variables, host: Host) -> Variables:
    """Return the debug_access variables that a server keeps. Only debuglab makes them, and they loosen nothing."""
    names = ("debug_access_group", "debug_access_users", "debug_access_cuda_gdb_settings")
    if not (kept := {name: found[name] for name in names if found.get(name)}):
        return {}
    # A group already turns the role's other permissions off by default.
    subject = BY_ROLE["debug_access"]
    closed = {} if "debug_access_group" in kept else subject.strict_values
    closed = {name: value for name, value in closed.items() if subject.has_meaning_on(host.family, name)}
    return {"debug_access_managed": True, **closed, **kept}


def role_of(variable: str) -> str | None:
    """Return the role that a variable belongs to.

    For example, the variable nsight_monitor_port belongs to the role nsight_monitor, not to the role nsight.
    """
    return max((role for role in ROLES if variable.startswith(f"{role}_")), key=len, default=None)


def _of_managed_roles(variables: Variables) -> Variables:
    """Return the variables without those that belong to roles that debuglab does not manage on the host.

    If the inventory set a variable of an unmanaged role, debuglab would start to manage the role.
    """

    def is_kept(name: str) -> bool:
        role = role_of(name)
        # An audit compares the driver's version even if the driver is not managed.
        return (
            not role or name in (f"{role}_managed", "nvidia_driver_version") or variables[f"{role}_managed"]
        )

    return {name: value for name, value in variables.items() if is_kept(name)}


def _open(desired: Desired, host: Host) -> list[Finding]:
    waivers = Waivers.in_force(desired, host)
    return [f for f in judge(desired, host).findings if f.status in OPEN and not waivers.cover(f)]


def _closest_profile(found: Variables, host: Host) -> str:
    def differences(profile: str) -> int:
        return sum(found[f"{role}_managed"] != (role in roles_in(profile)) for role in roles_on(host.family))

    return str(min(all_options()["debuglab_profile"]["choices"], key=differences))


def _without_defaults(variables: Variables, host: Host, resolve: Resolve) -> Variables:
    profile = {"debuglab_profile": variables["debuglab_profile"]}
    by_profile = resolve(profile).values
    defaults = {**by_profile, **implied_defaults(variables)}
    kept = {k: v for k, v in variables.items() if v != defaults[k] and not k.endswith("_managed")}
    switches = {}
    for role in roles_on(host.family):
        name, has_variables = f"{role}_managed", role in map(role_of, kept)
        if variables[name] != by_profile[name] or (has_variables and not variables[name]):
            switches[name] = variables[name]
    return profile | switches | kept
