"""What lets an ordinary user debug and profile."""

from ...core.subject import Subject
from ...platform.windows.settings import survey_places
from . import group, linux, linux_plan, windows
from .group import profiling_group

SUBJECT = Subject(
    role="debug_access",
    order=80,
    profiles=("debug_host",),
    implies=group.implied,
    loosens=True,
    probes=(
        "files",
        "kernels",
        "driver_files",
        "sysctl",
        "units",
        "temp_folder",
        "debugger_users",
        "debugger_settings",
        "group_rights",
    ),
    survey={"linux": linux.survey_arguments, "windows": lambda _: survey_places("machine", windows.SETTINGS)},
    plans={"linux": linux_plan.plan, "windows": windows.plan},
    undo=linux_plan.undo,
    record=linux_plan.RECORD_SHAPE,
    snapshot={"linux": linux.describe, "windows": lambda *_: {"debug_access_managed": True}},
    snapshot_trials={
        "debug_access_counters": (True, False),
        "debug_access_attach": (True, False),
        "debug_access_perf_events": ("process", "system", "off"),
        "debug_access_temp_folder": (True, False),
        "debug_access_debugger_interface": (True, False),
    },
)
