"""Manage the Nsight Monitor, the program through which Visual Studio debugs CUDA code on a Windows host."""

from ...core.subject import Subject
from ...platform.windows.grants import recorded_grants
from . import autostart, groups, wanted, windows_plan

SUBJECT = Subject(
    role="nsight_monitor",
    order=70,
    profiles=("debug_host",),
    strict_values={"nsight_monitor_users": []},
    grants={
        "windows": lambda desired, host: (
            recorded_grants(host, "nsight_monitor")
            + autostart.stale_tasks(desired, host)
            + groups.stale_tasks(desired, host)
        )
    },
    survey={"windows": wanted.survey_arguments},
    plans={"windows": windows_plan.plan},
    snapshot={
        "windows": lambda desired, *_: {"nsight_monitor_managed": bool(desired["nsight_monitor_users"])}
    },
    snapshot_trials={
        "nsight_monitor_autostart": (True, False),
        "nsight_monitor_disable_wpf_acceleration": (True, False),
    },
)
