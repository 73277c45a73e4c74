"""The permissions that an ordinary user needs to debug and profile CUDA programs."""

from ...core.subject import Subject
from ...platform.windows.grants import recorded_grants
from ...platform.windows.settings import survey_places
from . import group, linux, linux_plan, windows
from .group import profiling_group

SUBJECT = Subject(
    role="debug_access",
    order=80,
    profiles=("debug_host",),
    implies=group.implied_defaults,
    needs_gpu=lambda desired: bool(profiling_group(desired)),
    only_on={
        "linux": (
            "debug_access_attach",
            "debug_access_perf_events",
            "debug_access_temp_folder",
            "debug_access_users",
            "debug_access_cuda_gdb_settings",
        ),
        "windows": ("debug_access_debugger_interface",),
    },
    strict_values={
        "debug_access_counters": False,
        "debug_access_attach": False,
        "debug_access_perf_events": "off",
        "debug_access_temp_folder": False,
        "debug_access_debugger_interface": False,
    },
    safer_alternatives={
        "linux": {
            "debug_access_counters": "To allow profiling only for one group, set debug_access_group: GROUP.",
            "debug_access_attach": "Without debug_access_attach, a user can still debug by starting the "
            "program in cuda-gdb.",
        }
    },
    grants={"linux": linux.grants, "windows": lambda _, host: recorded_grants(host, "debug_access")},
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
    snapshot={"linux": linux.describe, "windows": lambda *_: {"debug_access_managed": True}},
    snapshot_trials={
        "debug_access_counters": (True, False),
        "debug_access_attach": (True, False),
        "debug_access_perf_events": ("process", "system", "off"),
        "debug_access_temp_folder": (True, False),
        "debug_access_debugger_interface": (True, False),
    },
)
