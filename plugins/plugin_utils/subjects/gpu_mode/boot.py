"""Install a systemd service that sets the GPU modes again, because Linux resets all modes except ECC at boot."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from ....module_utils import gpu_modes
from ....module_utils.gpu_modes import wanted_modes
from ....module_utils.records import GPU_MODE, record_text
from ...core.desired import Desired
from ...core.host import Host
from ...core.smi import Gpu
from ...core.subject import always
from ...platform.linux import files
from ...platform.linux.found_files import Files
from ...platform.linux.kernel import Kernels
from ...platform.linux.unit import Unit
from .modes import Value, changes, requested_modes, rules, state_of

RECORD = GPU_MODE.path
_MAX_SECONDS_APART = 60
_PROGRAM = "/usr/local/lib/debuglab/gpu_modes.py"
_RULES = "/etc/debuglab/gpu-modes.json"
# The unit runs before DCGM, because DCGM keeps the GPUs open and an open GPU can't be reset.
SERVICE = Unit(
    name="debuglab-gpu-modes.service",
    role="gpu_mode",
    wanted=always,
    is_ours=True,
)
# The gpu_mode role only reads this unit's state. The unit may already keep persistence mode on.
PERSISTENCED = Unit(name="nvidia-persistenced.service", role="gpu_mode", wanted=lambda _: None)
# NVIDIA's own service for MIG layouts.
MIG_MANAGER = Unit(name="nvidia-mig-manager.service", role="gpu_mode", wanted=lambda _: None)


class _Selectors(TypedDict):
    gpus: list[str]


class _StoredRules(TypedDict):
    rules: list[_Selectors]


@cache
def _program() -> str:
    return Path(gpu_modes.__file__).read_text(encoding="utf-8")


def _daemon_keeps_persistence(host: Host) -> bool:
    """Return True if nvidia-persistenced will turn persistence mode on at boot.

    Ubuntu's unit is static and is started by udev. Ubuntu's unit passes --no-persistence-mode unless it is overridden.
    """
    state = PERSISTENCED.state(host)
    if not (state and state.active and state.enabled in ("enabled", "static")):
        return False
    # "$" means that the command uses a variable, which could contain --no-persistence-mode.
    return state.has_command and {"--no-pers", "$"}.isdisjoint(state.options)


def _without_service(host: Host, gpu: Gpu) -> dict[str, Value | None]:
    """Return the modes that the GPU would have after a boot without debuglab's service."""
    return {
        "ecc": gpu.ecc.pending,
        "persistence": _daemon_keeps_persistence(host),
        "compute_mode": "default",
        "mig": gpu.mig.pending,  # at most the MIG mode survives a boot; the instances never do
        "power_limit": gpu.power.default,
    }


def _gives_the_asked_modes(desired: Desired, host: Host, stored_rules: Sequence[Mapping[str, Any]]) -> bool:
    def on(gpu: Gpu) -> bool:
        asked, stored = requested_modes(desired, host, gpu), wanted_modes(gpu.identity, stored_rules)
        after_boot = _without_service(host, gpu) | stored
        supported = {
            mode: value for mode, value in asked.items() if state_of(host, gpu, mode).pending is not None
        }
        return stored.keys() <= asked.keys() and supported.items() <= after_boot.items()

    return bool(host.gpus_seen) and all(map(on, host.gpus_seen))


def _stored_rules_give_wanted_modes(desired: Desired, host: Host) -> bool:
    stored = host.read(Files).record(_RULES, _StoredRules)
    return stored is not None and _gives_the_asked_modes(desired, host, stored["rules"])


def _worked_in_this_boot(desired: Desired, host: Host) -> bool:
    """Return True if debuglab's boot service, with its current program and unit, set the modes in this boot."""
    written, paths = host.read(Files).written, (_PROGRAM, SERVICE.path)
    return (
        all(path in written and not host.read(Kernels).since_boot(written[path]) for path in paths)
        # The role writes both files together. If their times are far apart, somebody has edited one of them.
        and abs(written[_PROGRAM] - written[SERVICE.path]) < _MAX_SECONDS_APART
        and SERVICE.now(host) is not False
        and not SERVICE.ordering(host).cycle
        and not changes(desired, host)
    )


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    """Return the files of the service that sets the GPU modes at boot.

    An existing file that already gives the wanted modes is left out, so that it is not rewritten.
    """
    found = host.read(Files)
    wanted = {
        _PROGRAM: _program(),
        _RULES: record_text({"rules": rules(desired, "linux")}),
        **SERVICE.enabled_files(host),
    }
    if not desired.wants("gpu_mode"):
        return dict.fromkeys(wanted)
    if found.contents.keys().isdisjoint(wanted) and _gives_the_asked_modes(desired, host, []):
        return {}
    if _stored_rules_give_wanted_modes(desired, host):
        del wanted[_RULES]
        if _worked_in_this_boot(desired, host):
            return {path: text for path, text in wanted.items() if path not in (_PROGRAM, SERVICE.path)}
    return wanted
