"""Plan what the gpu_mode role does on Windows, where every GPU mode survives a reboot."""

from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host, SmiRun
from ...platform.windows.store import Records, record_text
from .modes import Change, Value, changes, requested_modes, restoring_changes, state_of

_ARGUMENTS: dict[str, tuple[str, dict[Value, str]]] = {
    "ecc": ("-e", {False: "0", True: "1"}),
    "driver_model": ("-dm", {"WDDM": "0", "TCC": "1", "MCDM": "2"}),
    "compute_mode": ("-c", {"default": "0", "prohibited": "2", "exclusive_process": "3"}),
}


class Command(TypedDict):
    nvidia_smi: str | None
    gpu: str  # the GPU's UUID, because an index can change at a reboot
    option: str
    value: str
    goal: str  # a description of the change, for messages


class Plan(TypedDict):
    """The input of roles/gpu_mode/tasks/windows.yml."""

    commands: list[Command]
    unmet: list[str]  # the `goal` of each change that is still needed and is possible now
    first_record: list[dict[str, Any]]  # arguments of win_record, before the change
    last_record: list[dict[str, Any]]  # arguments of win_record, after the change


def _command(nvidia_smi: str | None, change: Change) -> Command:
    option, values = _ARGUMENTS[change.mode]
    gpu = change.gpu.uuid or change.gpu.bus_id
    return {
        "nvidia_smi": nvidia_smi,
        "gpu": gpu,
        "option": option,
        "value": values[change.value],
        "goal": str(change),
    }


def modes_to_restore(desired: Desired, host: Host) -> list[dict[str, Any]]:
    """Return the recorded original values of the GPU modes that the inventory no longer sets."""
    found, rules = (
        host.read(Records).found("gpu_mode"),
        desired["gpu_mode_gpus"] if desired.wants("gpu_mode") else (),
    )
    # An entry of gpu_mode_gpus that matches no GPU may be a typing error, so restore nothing in that case.
    if found and not all(
        any(gpu.identity.matches(name) for gpu in host.gpus for name in rule["gpus"]) for rule in rules
    ):
        return []
    asked = (
        {(gpu.uuid, mode) for gpu in host.gpus for mode in requested_modes(desired, host, gpu)}
        if found
        else set()
    )
    return [row for row in found if (row["uuid"], row["mode"]) not in asked]


def _order(change: Change) -> int:
    """Return the sort key that puts mode changes in an order that works.

    WDDM supports only the default compute mode. So the default compute mode is set before the driver model changes,
    and any other compute mode is set afterwards.
    """
    return {"ecc": 0, "driver_model": 2}.get(change.mode, 1 if change.value == "default" else 3)


def plan(desired: Desired, host: Host) -> Plan:
    run, recorded = host.read(SmiRun), host.read(Records).found("gpu_mode")
    if run.smi is None:
        return {"commands": [], "unmet": [], "first_record": [], "last_record": []}
    forward, back = changes(desired, host), restoring_changes(host, modes_to_restore(desired, host))
    known = {(row["uuid"], row["mode"]) for row in recorded}
    found = [
        {"uuid": change.gpu.uuid, "mode": change.mode, "value": change.state.pending}
        for change in forward
        if (change.gpu.uuid, change.mode) not in known
    ]
    kept = [row for row in recorded + found if row not in modes_to_restore(desired, host)]
    needed = sorted(forward + back, key=_order)
    waiting = any(
        (state := state_of(host, gpu, row["mode"])).current != state.pending
        for row in modes_to_restore(desired, host)
        for gpu in host.gpus
        if gpu.uuid == row["uuid"]
    )
    last = {"name": "gpu_mode", "content": record_text(kept), "reboot_for": ["gpu.restored"] * waiting}
    return {
        "commands": [_command(run.path, change) for change in needed],
        "unmet": [str(change) for change in needed if not change.waits_for_model],
        "first_record": [{"name": "gpu_mode", "content": record_text(recorded + found)}] * bool(found),
        "last_record": [last] * (kept != recorded + found),
    }
