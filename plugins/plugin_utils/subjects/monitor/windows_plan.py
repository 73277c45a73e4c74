"""Plan the changes that the nsight_monitor role makes on Windows."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.desktop import Monitor
from ...platform.windows.settings import SettingsPlan, differing, plan_settings, settings_to_restore
from ...platform.windows.store import Profiles, Users
from ..versions import monitor_program
from . import autostart, wanted


class Plan(TypedDict):
    """The input of roles/nsight_monitor/tasks/windows.yml."""

    new_profiles: list[str]  # the SIDs of users who have never logged on
    stop: bool  # whether to stop the Monitor first
    settings: SettingsPlan
    program: str | None
    add_tasks: list[dict[str, str]]  # name, user
    remove_tasks: list[str]
    start: str | None  # the scheduled task to run now


def plan(desired: Desired, host: Host) -> Plan:
    settings = wanted.nsight_monitor(desired, host)
    without_profile = {setting.sid for setting in settings if setting.sid} - host.read(
        Profiles
    ).folders.keys()
    settings = [setting for setting in settings if setting.sid not in without_profile]
    touched = differing(host, settings) + settings_to_restore(host, "nsight_monitor", settings)
    # Stop the Monitor before changing its options, because it overwrites them with its old values when it exits.
    user_settings = {setting.label for setting in wanted.PER_USER_SETTINGS}
    stop = bool(host.read(Monitor).processes) and any(
        setting.label not in user_settings for setting in touched
    )
    session = autostart.console_session(desired, host)
    start = session and (stop or not autostart.runs_in(host, session))
    return {
        "new_profiles": [sid for sid in host.read(Users).by_sid if sid in without_profile],
        "stop": stop,
        "settings": plan_settings(host, "nsight_monitor", settings),
        "program": monitor_program(host),
        "add_tasks": [
            {"name": name, "user": user.account}
            for name, user in autostart.faulty_tasks(desired, host).items()
        ],
        "remove_tasks": autostart.stale_tasks(desired, host),
        "start": (autostart.task_for(host, session.sid) or autostart.TASK_PREFIX + session.sid)
        if session and start
        else None,
    }
