"""Plan the changes that the nsight_monitor role makes on Windows."""

from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.desktop import Monitor
from ...platform.windows.settings import Setting, SettingsPlan, differing, plan_settings, settings_to_restore
from ...platform.windows.store import Profiles, Users
from . import autostart, groups, members, wanted
from .profile import is_watched


class Plan(TypedDict):
    """The input of roles/nsight_monitor/tasks/windows.yml."""

    stop: bool  # whether to stop the Monitor first
    remove_tasks: list[str]
    script: str  # the log-on script, if the plan needs it
    former_members: list[dict[str, Any]]  # the `members` of win_members
    new_profiles: list[str]  # the SIDs of users who have never logged on
    settings: SettingsPlan
    add_tasks: list[dict[str, Any]]  # arguments of win_scheduled_task
    members: list[dict[str, Any]]  # the `members` of win_members
    start: str | None  # the scheduled task to run now


def _is_monitor_option(setting: Setting) -> bool:
    return is_watched(setting, "user") or is_watched(setting, "machine")


def plan(desired: Desired, host: Host) -> Plan:
    users, monitor = host.read(Users), host.read(Monitor)
    settings = wanted.nsight_monitor(desired, host)
    without_profile = {setting.sid for setting in settings if setting.sid} - set(host.read(Profiles).folders)
    settings = [setting for setting in settings if setting.sid not in without_profile]
    to_restore = [] if users.unresolved else settings_to_restore(host, "nsight_monitor", settings)
    of_members = differing(host, wanted.of_logged_on_members(desired, host))
    former = members.former_members(desired, host)
    unwanted = members.with_unwanted_settings(host, wanted.of_any_member(desired, host))
    records = members.records_on(host).by_sid
    touched = [*differing(host, settings), *to_restore, *of_members]
    touched += [setting for sid in (*former, *unwanted) for setting in records[sid].originals]
    # Stop the Monitor before changing its options, because it overwrites them with its old values when it exits.
    stop = bool(monitor.processes) and any(map(_is_monitor_option, touched))
    session = autostart.console_session(desired, host)
    starting = session.sid if session and (stop or not autostart.runs_in(host, session)) else None
    due = {starting, *unwanted, *(setting.sid for setting in of_members + to_restore)}
    present = [
        {"sid": sid, "groups": [group.sid for group in users.groups if member in group.members]}
        for sid, member in users.members.items()
        if sid in due
    ]
    new_tasks = [groups.task_arguments(host, group) for group in groups.without_task(desired, host)]
    return {
        "stop": stop,
        # Replace a group's faulty task, because win_scheduled_task would keep a restriction that someone added.
        "remove_tasks": [
            *autostart.stale_tasks(desired, host),
            *groups.stale_tasks(desired, host),
            *(task["name"] for task in new_tasks if task["name"] in monitor.tasks),
        ],
        "script": groups.script_text() if former or present else "",
        "former_members": [
            {"sid": sid, "originals": [setting.to_json() for setting in record.originals]}
            for sid, record in former.items()
        ],
        "new_profiles": [sid for sid in users.by_sid if sid in without_profile],
        "settings": plan_settings(host, "nsight_monitor", settings, may_restore=not users.unresolved),
        "add_tasks": autostart.task_arguments(desired, host) + new_tasks,
        "members": present,
        "start": (autostart.task_for(host, starting) or autostart.TASK_PREFIX + starting)
        if starting and starting in users.by_sid
        else None,
    }
