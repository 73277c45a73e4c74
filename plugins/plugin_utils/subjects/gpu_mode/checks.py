"""Check that each GPU has the modes that the inventory asks for."""

import re

from ....module_utils.gpu_modes import bus_address, is_shared
from ...core.check import (
    ABSENT,
    EVERYTHING,
    LINUX,
    PRESENT,
    WINDOWS,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    guard,
    ok,
    pending,
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Finding, Kind
from ...core.host import Host, SmiRun
from ...core.smi import Gpu
from ...platform.activity import blocking_containers
from ...platform.linux import files, unit_order
from ...platform.linux.found_files import Files
from ...platform.linux.systems import is_machine
from ...platform.windows.checks import awaits_reboot
from ..gpu import for_each_gpu
from . import boot, linux_plan, mig
from .modes import (
    MODES,
    changes,
    invalid_layouts,
    is_asked,
    requested_modes,
    shown,
    targets,
    unsupported_reason,
)
from .windows_plan import modes_to_restore

_EFFECTS = {
    "ecc": (Effect.NEEDS_REBOOT,),
    "driver_model": (Effect.NEEDS_REBOOT,),
    "mig": (Effect.CHANGES_MIG,),
}
_WHY = {
    "persistence": "Without persistence mode, the driver initializes the GPU again for each program. Each "
    "initialization of the GPU takes seconds and resets the GPU's modes.",
    "ecc": "ECC changes a GPU's free memory and speed, so hosts with different ECC settings give different results.",
    "compute_mode": "The compute mode decides whether a second process, such as a program under a debugger, "
    "may use the GPU.",
    "mig": "A job runs on one MIG instance, and a scheduler assigns only the instances that it is configured for. "
    "A reboot destroys all MIG instances.",
    "power_limit": "The power limit decides a GPU's speed under load, and how much power the rack uses.",
    "driver_model": "On Windows, the driver model WDDM supports displays and graphics, and has the GPU timeout (TDR). "
    "The driver models TCC and MCDM have no displays, graphics or GPU timeout, and they work over "
    "Remote Desktop.",
}


def _mode_check(mode: str) -> CheckFunction:
    label = mode.upper() if mode in ("ecc", "mig") else mode.replace("_", " ")

    def on_gpu(desired: Desired, host: Host, gpu: Gpu) -> Finding | None:
        target = next((target for target in targets(desired, host, gpu) if target.mode == mode), None)
        if target is None or target.waits_for_model:
            return None
        state, expected = target.state, f"{label} {shown(target.value)}"
        found = "on, with no instance" if mode == "mig" and state.current is True else shown(state.current)
        if state.pending != state.current:
            found += f", {shown(state.pending)} from the next boot"
        if not target.is_due:
            return (ok if state.current == target.value else pending)(expected, found)
        if is_machine(host):
            return drift(expected, found)
        return blocked(
            expected, found, f"Set the mode on the machine that runs this {host.system.environment}."
        )

    def mode_is_set(desired: Desired, host: Host) -> Findings:
        if is_asked(desired, host.family, mode) and (mode != "persistence" or is_machine(host)):
            yield from for_each_gpu(host.gpus, lambda gpu: on_gpu(desired, host, gpu))

    return mode_is_set


for _mode, _why in _WHY.items():
    _systems = tuple(system for system, modes in MODES.items() if _mode in modes)
    check(f"gpu.{_mode}", role="gpu_mode", systems=_systems, effects=_EFFECTS.get(_mode, ()), why=_why)(
        _mode_check(_mode)
    )


@check(
    "gpu.modes_possible",
    needs="gpu_mode",
    stops=(EVERYTHING,),
    why="Not every GPU supports every mode. On Windows, the driver models TCC and MCDM have no "
    "display output, OpenGL or Direct3D.",
    remedy="Use gpu_mode_gpus to set the mode only on the GPUs that support it.",
)
def modes_possible(desired: Desired, host: Host) -> Findings:
    for fault in invalid_layouts(desired):
        yield blocked("a valid MIG layout", fault, "Correct gpu_mode_mig, or mig in gpu_mode_gpus.")
    for gpu in host.gpus_seen:
        if (asked := requested_modes(desired, host, gpu)) and (
            reason := unsupported_reason(desired, host, gpu)
        ):
            expected = ", ".join(f"{mode} {shown(value)}" for mode, value in asked.items())
            yield blocked(expected, f"{gpu.label}: {reason}")


@check(
    "gpu.mig_owner",
    kind=Kind.REFUSED,
    needs="gpu_mode",
    systems=LINUX,
    stops=("gpu_mode",),
    why="debuglab does not change a MIG layout that another service manages, or that debuglab could "
    "not restore afterwards.",
    remedy="Remove the MIG layout from this host's inventory variables, or remove the service or the "
    "instances that the finding names.",
)
def mig_owner(desired: Desired, host: Host) -> Findings:
    if not is_asked(desired, "linux", "mig"):
        return
    expected = "no other tool that manages MIG"
    if boot.MIG_MANAGER.after_boot(host):
        remedy = (
            f"Run `systemctl disable {boot.MIG_MANAGER.name}`, or remove the MIG layout from the inventory."
        )
        yield blocked(expected, f"{boot.MIG_MANAGER.name} is enabled", remedy)
    if mig.manager_runs(host):
        remedy = (
            "Set the layout with the node's label nvidia.com/mig.config, and remove the MIG layout from "
            "the inventory."
        )
        yield blocked(expected, "the GPU Operator's MIG manager runs here", remedy)
    for change in changes(desired, host):
        if change.mode == "mig" and is_shared(change.state.current):
            found = (
                f"{change.gpu.label} has compute instances that share a GPU instance: {change.state.current}"
            )
            yield blocked(
                expected,
                found,
                f"Destroy the compute instances with `nvidia-smi mig -i {change.gpu.index} -dci`.",
            )


@guard(
    "gpu.mig_unused",
    kind=Kind.BUSY,
    needs="gpu_mode",
    systems=LINUX,
    states=PRESENT + ABSENT,
    stops=("gpu.mig", "gpu.restored"),
    why="A container keeps the devices that it started with, so a running container loses its GPU "
    "when the MIG layout changes.",
    remedy="Stop the container, or set debuglab_interrupt_jobs: true.",
)
def mig_unused(desired: Desired, host: Host) -> Findings:
    planned = linux_plan.plan(desired, host)
    is_due = planned and any(gpu.get("mig") is not None for gpu in planned["gpus"])
    if is_due and (containers := blocking_containers(desired, host)):
        yield blocked("no container with a GPU", containers)


@check(
    "gpu.chosen",
    kind=Kind.INVENTORY,
    needs="gpu_mode",
    stops=("gpu_mode",),
    why="Each index, UUID or PCI bus id in gpu_mode_gpus must match a GPU of the host.",
    remedy="Correct gpu_mode_gpus. Put a bus id in quotes, or YAML may read it as a number.",
)
def gpus_chosen(desired: Desired, host: Host) -> Findings:
    gpus = host.gpus_seen
    for selector in (selector for rule in desired["gpu_mode_gpus"] for selector in rule["gpus"]):
        is_particular = bus_address(selector) or re.fullmatch(
            r"(?i)[0-9]{1,2}|[0-9]+\.[0-9]|gpu-.*", selector
        )
        if gpus and is_particular and not any(gpu.identity.matches(selector) for gpu in gpus):
            yield blocked(f"a GPU {selector}", [f"{gpu.label} at {gpu.bus_id}" for gpu in gpus])


@check(
    "gpu.modes_at_boot",
    effects=(Effect.ONLY_WRITES_FILES,),
    kind=Kind.BOOT,
    role="gpu_mode",
    systems=LINUX,
    why="The driver resets every GPU mode except ECC at boot, so a service must set the modes again.",
)
def modes_at_boot(desired: Desired, host: Host) -> Findings:
    if is_machine(host):
        wanted = boot.boot_files(desired, host)
        how = (
            f"{boot.SERVICE.name} sets the modes"
            if wanted
            else "the host keeps the modes without debuglab's service"
        )
        expected = "the same modes after the next boot"
        if wanted and (file := boot.SERVICE.overruled_by(True, host)):
            yield blocked(expected, f"{file} keeps our service from setting them", f"Delete {file}.")
        else:
            yield drift_if(files.faults(wanted, host), expected, how)


@check(
    "gpu.restored",
    role="gpu_mode",
    systems=LINUX,
    states=ABSENT,
    why="gpu_mode_state is absent, but the GPU modes are not yet restored to the values from before "
    "debuglab changed them.",
)
def restored_on_linux(desired: Desired, host: Host) -> Findings:
    expected, smi = "the modes as before debuglab changed them", host.read(SmiRun).smi
    if boot.RECORD in host.read(Files).contents or files.differing(boot.boot_files(desired, host), host):
        yield drift(expected, "the modes and the service that debuglab set are still in place")
    elif smi and any(gpu.ecc.current != gpu.ecc.pending for gpu in smi.gpus):
        yield pending(expected, "ECC changes at the next reboot")
    elif smi and any(gpu.mig.current != gpu.mig.pending for gpu in smi.gpus):
        yield pending(expected, "MIG mode changes at the next reboot")
    else:
        yield ok(expected, "nothing from debuglab is left")


@check(
    "gpu.restored",
    role="gpu_mode",
    systems=WINDOWS,
    states=PRESENT + ABSENT,
    why="When the inventory no longer sets a GPU mode, debuglab restores the value that the mode had "
    "before debuglab changed it.",
)
def restored_on_windows(desired: Desired, host: Host) -> Findings:
    expected = "the modes as before debuglab changed them"
    if rows := modes_to_restore(desired, host):
        yield drift(expected, [f"{row['mode']} of {row['uuid']} was {shown(row['value'])}" for row in rows])
    elif awaits_reboot(host, "gpu.restored"):
        yield pending(
            expected, "put back, from the next boot", found="restored, in effect from the next boot"
        )


unit_order.declare_check("gpu.boot_order", boot.SERVICE, boot.boot_files)
