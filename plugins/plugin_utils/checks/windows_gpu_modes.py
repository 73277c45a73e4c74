"""Each GPU's driver model, ECC and compute mode on Windows."""

from ..model.desired import Desired
from ..model.finding import Finding
from ..model.host import Host
from ..model.smi import Gpu
from ..windows.gpu_modes import Change, given_up, objection, shown, state_of, wanted_of
from .gpu import for_each_gpu
from .registry import ABSENT, EVERYTHING, PRESENT, Findings, blocked, drift, ok, pending
from .windows_shared import awaits_reboot, windows_check


def _asks_for_modes(desired: Desired) -> bool:
    modes = (desired[f"gpu_mode_{mode}"] for mode in ("driver_model", "ecc", "compute_mode"))
    return bool(desired["gpu_mode_gpus"]) or any(mode is not None for mode in modes)


@windows_check(
    "gpu.modes_possible",
    needs="gpu_mode",
    stops=(EVERYTHING,),
    why="Not every card has every mode, and TCC and MCDM have no display output, OpenGL or Direct3D.",
    remedy="Give that mode only to the GPUs that can have it, with gpu_mode_gpus.",
)
def modes_possible(desired: Desired, host: Host) -> Findings:
    for gpu in host.gpus if _asks_for_modes(desired) else ():
        if reason := objection(desired, host, gpu):
            asked = ", ".join(f"{mode} {shown(value)}" for mode, value in wanted_of(desired, gpu).items())
            yield blocked(asked, f"{gpu.label}: {reason}")


def _mode_check(mode: str, why: str) -> None:
    @windows_check(f"gpu.{mode}", role="gpu_mode", why=why)
    def has_mode(desired: Desired, host: Host) -> Findings:
        def judge_one(gpu: Gpu) -> Finding | None:
            value, state = wanted_of(desired, gpu).get(mode), state_of(gpu, mode)
            if value is None or objection(desired, host, gpu) or Change(gpu, mode, value).waits_for_model:
                return None
            now, later = (
                shown(state.current),
                f", {shown(state.pending)} from the next boot" * (state.current != state.pending),
            )
            verdict = drift if state.pending != value else ok if state.current == value else pending
            return verdict(shown(value), now + later)

        if _asks_for_modes(desired):
            yield from for_each_gpu(host.gpus, judge_one)


_mode_check(
    "driver_model",
    "WDDM has displays, graphics and TDR. TCC and MCDM have none, and work over Remote Desktop.",
)
_mode_check(
    "ecc", "ECC changes a GPU's free memory and speed, so hosts that differ in it give different results."
)
_mode_check(
    "compute_mode", "It decides whether a second process, such as one under a debugger, may use the GPU."
)


@windows_check(
    "gpu.restored",
    role="gpu_mode",
    states=PRESENT + ABSENT,
    why="A mode that is no longer asked for goes back to what debuglab found.",
)
def restored(desired: Desired, host: Host) -> Findings:
    expected = "the modes that were found"
    if rows := given_up(desired, host):
        yield drift(
            expected, "; ".join(f"{row['mode']} of {row['uuid']} was {shown(row['value'])}" for row in rows)
        )
    elif awaits_reboot(host, "gpu.restored"):
        yield pending(expected, "put back, from the next boot")
