"""Work out the modes that each GPU should have, and the changes that are needed, on Linux and Windows."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ....module_utils.gpu_modes import (
    FLAGS,
    GpuError,
    arrange,
    asked_layout,
    is_due,
    is_shared,
    profiles_in,
    wanted_modes,
)
from ...core.desired import Desired
from ...core.host import Host, Unobserved, cached_per_host
from ...core.smi import Gpu, Mode
from ...core.subject import Variables
from ...platform.linux.systems import is_machine
from ...platform.windows.desktop import Displays
from ..versions import nsight_limit
from . import mig

Value = str | bool | float
MODES = {"linux": tuple(FLAGS), "windows": ("ecc", "driver_model", "compute_mode")}


@dataclass(frozen=True)
class Change:
    gpu: Gpu
    mode: str
    value: Value
    state: Mode[Any]

    @property
    def is_due(self) -> bool:
        return is_due(self.state.current, self.state.pending, self.value)

    @property
    def waits_for_model(self) -> bool:
        """Return True if this compute mode can't be set yet, because the GPU still uses the WDDM driver model."""
        return (
            self.mode == "compute_mode"
            and self.value != "default"
            and self.gpu.driver_model.current == "WDDM"
        )

    def __str__(self) -> str:
        return f"{self.gpu.label}: {self.mode} {shown(self.value)}"


def shown(value: Value | None) -> str:
    if value is None or isinstance(value, bool):
        return {True: "on", False: "off", None: "none"}[value]
    return value if isinstance(value, str) else f"{value:g} W"


def state_of(host: Host, gpu: Gpu, mode: str) -> Mode[Any]:
    """Return the current value of a GPU mode, and the value that it has after any pending reboot."""
    if mode == "mig":
        return mig.layout(host, gpu)
    state = gpu.power.limit if mode == "power_limit" else getattr(gpu, mode)
    return state if isinstance(state, Mode) else Mode(state, state)


def _normalized(key: str, value: Any) -> Any:
    if key == "mig":
        with suppress(GpuError):
            return asked_layout(value)
        return None  # the check gpu.modes_possible reports the invalid layout
    return round(value, 2) if key == "power_limit" else value


def invalid_layouts(desired: Desired) -> list[str]:
    faults = []
    for value in (desired["gpu_mode_mig"], *(rule.get("mig") for rule in desired["gpu_mode_gpus"])):
        try:
            if value is not None:
                asked_layout(value)
        except GpuError as error:
            faults.append(str(error))
    return faults


def is_asked(desired: Desired, family: str, mode: str) -> bool:
    return any(rule.get(mode) is not None for rule in rules(desired, family))


@cached_per_host
def rules(desired: Desired, family: str) -> list[dict[str, Any]]:
    for_all = {"gpus": ["all"]} | {mode: desired[f"gpu_mode_{mode}"] for mode in MODES[family]}
    listed = [for_all, *desired["gpu_mode_gpus"]]
    return [
        {key: _normalized(key, rule[key]) for key in ("gpus", *MODES[family]) if rule.get(key) is not None}
        for rule in listed
    ]


def requested_modes(desired: Desired, host: Host, gpu: Gpu) -> dict[str, Value]:
    if not desired.wants("gpu_mode"):
        return {}
    asked = wanted_modes(gpu.identity, rules(desired, host.family), MODES[host.family])
    return {mode: str(value).upper() if mode == "driver_model" else value for mode, value in asked.items()}


def _has_display(gpu: Gpu) -> bool:
    return gpu.driver_model.current == "WDDM" and bool(gpu.display_active or gpu.display_attached)


def _model_unsupported_reason(host: Host, gpu: Gpu, model: Value) -> str | None:
    if model == "TCC" and "geforce" in f"{gpu.brand} {gpu.name}".lower() and "titan" not in gpu.name.lower():
        return "a GeForce has no TCC"
    others = [*host.read(Displays).others, *(g.name for g in host.gpus if g is not gpu and _has_display(g))]
    if _has_display(gpu) and not others:
        return f"it drives the only display, and {model} has no display output"
    if gpu.display_active:
        return f"it drives a display, and {model} has no display output: move that screen to {others[0]}"
    hopper = gpu.generation is not None and gpu.generation.name == "Hopper"
    needed = nsight_limit("first_driver_for_hopper_on_mcdm" if hopper else "first_driver_for_mcdm")
    if model == "MCDM" and host.smi.driver_version and host.smi.driver_version < needed:
        return f"MCDM needs driver {needed} or newer"
    return None


def _mig_unsupported_reason(host: Host, gpu: Gpu, layout: Value) -> str | None:
    if gpu.mig.current is None or gpu.virtual:
        return "a vGPU is divided on its hypervisor" if gpu.virtual else "it has no MIG"
    if len(all_media_profiles := [name for name in profiles_in(layout) if name.endswith("+me.all")]) > 1:
        return f"{' and '.join(all_media_profiles)} each take all of its media engines"
    try:
        if offered := mig.offered(host, gpu):
            arrange(layout, offered)
    except GpuError as error:
        return str(error)
    return None


def _power_unsupported_reason(gpu: Gpu, asked: dict[str, Value]) -> str | None:
    power = gpu.power
    if power.limit is None or power.lowest is None or power.highest is None:
        return "it has no power limit that can be set"
    if not power.lowest <= float(asked["power_limit"]) <= power.highest:
        return f"it takes a power limit from {power.lowest:g} to {power.highest:g} W"
    if asked.get("persistence") is False:
        return "without persistence it forgets a power limit as soon as no program uses it"
    return None


def unsupported_reason(desired: Desired, host: Host, gpu: Gpu) -> str | None:
    """Return the reason why the GPU can't have the modes that the inventory asks for, or None."""
    asked = requested_modes(desired, host, gpu)
    model = asked.get("driver_model", gpu.driver_model.pending)
    if asked.get("ecc") and gpu.ecc.pending is None:
        return "it has no ECC"
    if "driver_model" in asked and gpu.driver_model.pending is None:
        return "it has no driver model that can be set"
    if asked.get("compute_mode", "default") != "default" and model == "WDDM":
        return "under WDDM the compute mode can only be default"
    if asked.get("mig") and (reason := _mig_unsupported_reason(host, gpu, asked["mig"])):
        return reason
    if "power_limit" in asked and (reason := _power_unsupported_reason(gpu, asked)):
        return reason
    if model not in ("WDDM", None, gpu.driver_model.current):
        return _model_unsupported_reason(host, gpu, str(model))
    return None


def targets(desired: Desired, host: Host, gpu: Gpu) -> list[Change]:
    """Return a Change for each requested mode that the GPU supports, even if the mode is already set."""
    asked = {} if unsupported_reason(desired, host, gpu) else requested_modes(desired, host, gpu)
    every = (Change(gpu, mode, value, state_of(host, gpu, mode)) for mode, value in asked.items())
    return [change for change in every if change.state.pending is not None]


def changes(desired: Desired, host: Host) -> list[Change]:
    """Return the mode changes that the host's GPUs need. The list is empty while the driver is not running."""
    return [change for gpu in host.gpus_seen for change in targets(desired, host, gpu) if change.is_due]


def restoring_changes(host: Host, rows: list[dict[str, Any]]) -> list[Change]:
    """Return the changes that restore the recorded GPU modes. Each row has the keys `uuid`, `mode` and `value`."""
    return [
        change
        for row in rows
        for gpu in host.gpus_seen
        if gpu.uuid == row["uuid"]
        and (state := state_of(host, gpu, row["mode"])).pending is not None
        and (change := Change(gpu, row["mode"], row["value"], state)).is_due
    ]


def _snapshot_value(host: Host, gpu: Gpu, mode: str) -> Value | None:
    """Return the value of a GPU mode for a snapshot, or None if the snapshot should not set this mode."""
    value = None
    with suppress(Unobserved):
        value = state_of(host, gpu, mode).pending
    if mode == "mig" and (not isinstance(value, str) or is_shared(value)):
        return None
    if mode == "power_limit" and (value == gpu.power.default or not gpu.persistence):
        return None
    return value.lower() if isinstance(value, str) else value


def _as_inventory_value(mode: str, value: Value | None) -> Any:
    return profiles_in(value) if mode == "mig" else value


def describe(desired: Desired, host: Host, found: Variables) -> Variables:
    if not host.gpus_seen:
        return {}
    variables: Variables = {"gpu_mode_managed": host.system.privileged and is_machine(host)}
    exceptions: dict[int, Variables] = {}
    for mode in MODES[host.family]:
        values = [_snapshot_value(host, gpu, mode) for gpu in host.gpus]
        # If any GPU has no value for this mode, set the mode for single GPUs only, not for all GPUs.
        usual = None if None in values else Counter(values).most_common(1)[0][0]
        if usual is not None:
            variables[f"gpu_mode_{mode}"] = _as_inventory_value(mode, usual)
        for index, value in enumerate(values):
            if value not in (usual, None):
                exceptions.setdefault(index, {"gpus": [str(index)]})[mode] = _as_inventory_value(mode, value)
    return variables | {"gpu_mode_gpus": list(exceptions.values())}
