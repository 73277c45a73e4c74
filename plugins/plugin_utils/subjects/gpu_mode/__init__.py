"""Manage each GPU's driver model, ECC, persistence mode, compute mode, MIG instances and power limit."""

from ...core.desired import Desired
from ...core.effects import Effect
from ...core.subject import Subject, Variables, always
from ...core.undo import Undo
from ...platform.linux import setting
from . import boot, linux_plan, modes, windows_plan
from .mig import mig_devices
from .modes import is_asked, requested_modes, restoring_changes, shown, state_of


def asks_for_mig(desired: Desired) -> bool:
    return desired.wants("gpu_mode") and is_asked(desired, "linux", "mig")


def _survey(desired: Desired) -> Variables:
    return boot.SERVICE.cycle_test_arguments(desired) | setting.survey_arguments(
        [boot.SERVICE, boot.PERSISTENCED, *[boot.MIG_MANAGER] * asks_for_mig(desired)]
    )


MIG = Subject(probes=("mig_offers",), probes_when=asks_for_mig)
SUBJECT = Subject(
    role="gpu_mode",
    order=50,
    profiles=("debug_host", "server"),
    effects=(Effect.DISTURBS_JOBS,),
    needs_gpu=always,
    probes=("files", "kernels", "units"),
    survey={"linux": _survey},
    plans={"linux": linux_plan.plan, "windows": windows_plan.plan},
    # Back up the record file, because debuglab's service writes to it at boot. A rollback restores the modes
    # themselves from the survey that was taken before the change.
    undo=lambda desired, host: Undo(files=(boot.RECORD,)),
    snapshot={"linux": modes.describe, "windows": modes.describe},
)
