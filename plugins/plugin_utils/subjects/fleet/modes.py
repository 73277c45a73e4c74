"""The GPU modes that are compared between hosts, in the form that report.json stores."""

from contextlib import suppress

from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.smi import Gpu
from ..gpu_mode import is_asked, shown, state_of

_MODES = ("mig", "power_limit")


def compared_modes(host: Host, gpu: Gpu) -> dict[str, str]:
    found = {}
    for mode in _MODES:
        with suppress(Unobserved):
            if (value := state_of(host, gpu, mode).current) is not None:
                found[mode] = shown(value)
    return found


def pinned_modes(desired: Desired, host: Host) -> list[str]:
    return [mode for mode in _MODES if desired.wants("gpu_mode") and is_asked(desired, host.family, mode)]
