"""Linux: each GPU's persistence, ECC and compute mode."""

import re

from ...module_utils.gpu_modes import Mode, bus_address
from ..linux import files, gpu_modes
from ..linux.systems import is_machine
from ..model.desired import Desired
from ..model.finding import Finding
from ..model.host import Host, SmiRun
from ..model.linux_files import Files
from ..model.smi import Gpu
from .gpu import for_each_gpu
from .registry import (
    ABSENT,
    EVERYTHING,
    LINUX,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    ok,
    pending,
)

_WHY = {
    "persistence": "Without it the driver is set up anew for each program, which takes seconds and resets the modes.",
    "ecc": "ECC changes a GPU's free memory and speed, so hosts that differ in it give different results.",
    "compute_mode": "It decides whether a second process, such as one under a debugger, may use the GPU.",
}


def _word(value: Mode | None) -> str:
    return ("off", "on")[value] if isinstance(value, bool) else str(value)


def _mode_check(mode: str) -> CheckFunction:
    label = "ECC" if mode == "ecc" else mode.replace("_", " ")

    def on_gpu(desired: Desired, host: Host, gpu: Gpu) -> Finding | None:
        wanted, upcoming = gpu_modes.wanted(desired, host, gpu).get(mode), gpu_modes.upcoming(gpu)[mode]
        if wanted is None or upcoming is None:
            return None
        expected = f"{label} {_word(wanted)}"
        if upcoming != wanted and not is_machine(host):
            return blocked(expected, _word(upcoming), "Set it on the machine underneath.")
        if upcoming != wanted:
            waiting = mode == "ecc" and gpu.ecc.current == wanted
            return drift(expected, f"{_word(upcoming)} from the next reboot" if waiting else _word(upcoming))
        if mode == "ecc" and gpu.ecc.current != wanted:
            return pending(expected, f"{_word(gpu.ecc.current)} until the next reboot")
        return ok(expected, _word(wanted))

    def mode_is_set(desired: Desired, host: Host) -> Findings:
        if any(mode in rule for rule in gpu_modes.rules(desired)) and (
            is_machine(host) or mode != "persistence"
        ):
            yield from for_each_gpu(host.gpus, lambda gpu: on_gpu(desired, host, gpu))

    return mode_is_set


for _mode, _why in _WHY.items():
    check(f"gpu.{_mode}", role="gpu_mode", systems=LINUX, why=_why)(_mode_check(_mode))


@check(
    "gpu.modes_possible",
    needs="gpu_mode",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="Not every GPU has every mode.",
    remedy="Ask for ECC only on the GPUs that have it, in gpu_mode_gpus.",
)
def modes_possible(desired: Desired, host: Host) -> Findings:
    smi = host.read(SmiRun).smi
    for gpu in smi.gpus if smi else ():
        if gpu_modes.wanted(desired, host, gpu).get("ecc") and gpu.ecc.pending is None:
            yield blocked("ECC on", f"{gpu.label} has no ECC")


@check(
    "gpu.chosen",
    needs="gpu_mode",
    systems=LINUX,
    stops=("gpu_mode",),
    why="An index, a UUID or a bus id in gpu_mode_gpus names one particular GPU.",
    remedy="Correct gpu_mode_gpus. Put a bus id in quotes, or YAML may read it as a number.",
)
def gpus_chosen(desired: Desired, host: Host) -> Findings:
    smi = host.read(SmiRun).smi
    for selector in (selector for rule in desired["gpu_mode_gpus"] for selector in rule["gpus"]):
        is_particular = bus_address(selector) or re.fullmatch(
            r"(?i)[0-9]{1,2}|[0-9]+\.[0-9]|gpu-.*", selector
        )
        if smi and is_particular and not any(gpu_modes.identity(gpu).matches(selector) for gpu in smi.gpus):
            yield blocked(
                f"a GPU {selector}", "; ".join(f"{gpu.label} at {gpu.bus_id}" for gpu in smi.gpus) or "none"
            )


@check(
    "gpu.modes_at_boot",
    role="gpu_mode",
    systems=LINUX,
    why="The driver forgets persistence and compute mode at every boot, so a service sets them again.",
)
def modes_at_boot(desired: Desired, host: Host) -> Findings:
    if is_machine(host):
        expected, faults = (
            "debuglab-gpu-modes.service enabled",
            files.faults(gpu_modes.boot_files(desired), host),
        )
        yield drift_if(faults, expected, "enabled")


@check(
    "gpu.restored",
    role="gpu_mode",
    systems=LINUX,
    states=ABSENT,
    why="gpu_mode_state is absent, and the modes are not yet as they were found.",
)
def restored(desired: Desired, host: Host) -> Findings:
    expected, smi = "the modes as they were found", host.read(SmiRun).smi
    if gpu_modes.RECORD in host.read(Files).contents or files.differing(gpu_modes.boot_files(desired), host):
        yield drift(expected, "ours are in place")
    elif smi and any(gpu.ecc.current != gpu.ecc.pending for gpu in smi.gpus):
        yield pending(expected, "ECC changes at the next reboot")
    else:
        yield ok(expected, "nothing of ours")
