"""From a working host's survey to the variables that say what it is."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from itertools import product
from typing import Any

from ..judge import judge
from ..linux.systems import is_machine
from ..model.desired import ROLES, Desired
from ..model.finding import OPEN, Finding
from ..model.host import Host, Unobserved
from ..tables import load_table
from .linux import describe_linux
from .windows import describe_windows

Variables = dict[str, Any]
Resolve = Callable[[Variables], Desired]

_WAIVER_DAYS = 90
# The checks know best whether a host has each of these: the first value that adds no finding is taken.
_BY_TRIAL: dict[str, tuple[Any, ...]] = {
    "nvidia_driver_hold": (True, False),
    "cuda_toolkit_libraries": (True, False),
    "nsight_sample_project": (True, False),
    "tdr_enabled": (True, False),
    "nsight_monitor_autostart": (True, False),
    "nsight_monitor_disable_wpf_acceleration": (True, False),
    "debug_access_counters": (True, False),
    "debug_access_attach": (True, False),
    "debug_access_perf_events": ("process", "system", "off"),
    "debug_access_temp_folder": (True, False),
    "debug_access_debugger_interface": (True, False),
}
_OF_WINDOWS = ("visual_studio", "tdr", "nsight_monitor")


def describe(surveyed_with: Desired, host: Host, carried: Variables, resolve: Resolve) -> Variables:
    """`carried` is what no survey shows, such as a mirror's address. Defaults are left out."""
    found: Variables = {f"{role}_managed": False for role in ROLES}
    with suppress(Unobserved):
        found |= _gpus(host)
    found |= (describe_windows if host.family == "windows" else describe_linux)(surveyed_with, host)
    variables = {**carried, **found}
    variables |= _profile(variables, host)
    for name, values in _BY_TRIAL.items():
        variables[name] = min(values, key=lambda value: len(_open(resolve({**variables, name: value}), host)))
    # Our own boot service lists only the modes that it was given, and one more would be drift.
    modes = ("gpu_mode_ecc", "gpu_mode_compute_mode")
    trials = (
        dict(zip(modes, values, strict=True))
        for values in product(*((variables.get(m), None) for m in modes))
    )
    variables |= min(trials, key=lambda trial: len(_open(resolve(variables | trial), host)))
    # A driver from a runfile, say, is described but can't be taken over.
    for role, reasons in judge(resolve(variables), host, ROLES).held.items():
        if role == "nvidia_driver" and any(reason.id.startswith("driver.") for reason in reasons):
            variables["nvidia_driver_managed"] = False
    if waivers := _waivers(resolve(variables), host):
        variables["debuglab_waivers"] = [*variables.get("debuglab_waivers", ()), *waivers]
    return _without_defaults(variables, host, resolve)


def _open(desired: Desired, host: Host) -> list[Finding]:
    waived = desired.waivers_in_force(host.time.date())
    findings = judge(desired, host).findings
    return [f for f in findings if f.status in OPEN and f.id not in waived]


def _waivers(desired: Desired, host: Host) -> list[Mapping[str, str]]:
    """What no variable can say: a fault, or something that a role would add, such as a boot service."""
    until = (host.time + timedelta(days=_WAIVER_DAYS)).date().isoformat()
    ids = dict.fromkeys(finding.id for finding in _open(desired, host))
    return [{"check": id, "reason": "It was so when the snapshot was taken.", "until": until} for id in ids]


def _profile(variables: Variables, host: Host) -> Variables:
    def departures(profile: str) -> int:
        roles = load_table("profiles")[profile]["roles"]
        return sum(variables[f"{role}_managed"] != (role in roles) for role in _roles_of(host))

    return {"debuglab_profile": min(load_table("profiles"), key=departures)}


def _roles_of(host: Host) -> list[str]:
    return [role for role in ROLES if host.family == "windows" or role not in _OF_WINDOWS]


def _without_defaults(variables: Variables, host: Host, resolve: Resolve) -> Variables:
    profile = {"debuglab_profile": variables["debuglab_profile"]}
    defaults = resolve(profile)
    foreign = {f"{role}_managed" for role in ROLES if role not in _roles_of(host)}
    return profile | {k: v for k, v in variables.items() if v != defaults[k] and k not in foreign}


def _gpus(host: Host) -> Variables:
    if not host.gpus:
        return {}
    modes: dict[str, list[Any]] = {
        "ecc": [gpu.ecc.pending for gpu in host.gpus],
        "persistence": [gpu.persistence for gpu in host.gpus],
        "compute_mode": [gpu.compute_mode for gpu in host.gpus],
        "driver_model": [gpu.driver_model.pending and gpu.driver_model.pending.lower() for gpu in host.gpus],
    }
    variables: Variables = {
        "nvidia_driver_version": str(host.smi.driver_version),
        "verify_gpu_count": len(host.gpus),
    }
    exceptions: dict[int, Variables] = {}
    for mode, values in modes.items():
        known = {index: value for index, value in enumerate(values) if value is not None}
        # A mode that some GPU lacks can't be asked of them all.
        usual = Counter(values).most_common(1)[0][0] if len(known) == len(values) else None
        if usual is not None:
            variables[f"gpu_mode_{mode}"] = usual
        for index, value in known.items():
            if value != usual:
                exceptions.setdefault(index, {"gpus": [str(index)]})[mode] = value
    managed = host.system.privileged and is_machine(host)
    return {**variables, "gpu_mode_gpus": list(exceptions.values()), "gpu_mode_managed": managed}
