"""Manage the CUDA debuggers, Compute Sanitizer and the Nsight profilers."""

from ...core.subject import Prerequisite, Subject
from ...platform.windows.settings import survey_places
from ..conda import conda_undo
from . import linux_plan, snapshot, windows_plan
from .windows_debugger_checks import HARDWARE_SCHEDULING_OFF

SUBJECT = Subject(
    role="nsight",
    order=40,
    profiles=("local", "debug_host"),
    only_on={
        "windows": (
            "nsight_vse_version",
            "nsight_vse_installer",
            "nsight_vse_checksum",
            "nsight_sample_project",
        )
    },
    prerequisites={
        "windows": {
            "nsight_vse_version": Prerequisite(
                "vse in nsight_tools",
                lambda desired: desired["nsight_tools"] is None or "vse" in desired["nsight_tools"],
            )
        }
    },
    needs_root=linux_plan.from_packages,
    probes=("repositories", "files", "kernels", "driver_files", "package_files"),
    probes_when=linux_plan.from_packages,
    survey={"windows": lambda _: survey_places("machine", [HARDWARE_SCHEDULING_OFF])},
    plans={"linux": linux_plan.plan, "windows": windows_plan.plan},
    packages=linux_plan.request,
    undo=lambda desired, host: conda_undo(desired, host, "nsight"),
    snapshot={"linux": snapshot.on_linux, "windows": snapshot.on_windows},
    snapshot_trials={"nsight_sample_project": (True, False)},
)
