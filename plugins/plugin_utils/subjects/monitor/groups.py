"""Set up the members of the groups in nsight_monitor_users.

A scheduled task whose principal is a group runs as each member who logs on. The task's script applies the settings,
and saves the original values in that member's profile. So debuglab never needs a list of the members.
"""

import base64
import json
from functools import cache
from pathlib import Path
from typing import Any

from ....module_utils import formats
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.desktop import Monitor
from ...platform.windows.programs import Windows, same_path
from ...platform.windows.settings import FILE, Setting
from ...platform.windows.store import Group, Users
from ..versions import monitor_program
from . import autostart

TASK_PREFIX = "debuglab log-on "
SCRIPT = Setting(r"%ProgramFiles%\debuglab\Set-DebuglabUser.ps1", None, FILE, None)
SETTINGS = Setting(r"%ProgramFiles%\debuglab\logon.json", None, FILE, None)
_PARALLEL = 0  # the Task Scheduler's policy that lets a task run for several users at the same time


@cache
def script_text() -> str:
    return Path(__file__).with_name("Set-DebuglabUser.ps1").read_text(encoding="ascii")


def wanted_groups(desired: Desired, host: Host) -> dict[str, Group]:
    return {group.sid: group for group in host.read(Users).groups} if desired.wants("nsight_monitor") else {}


def logon_files(desired: Desired, host: Host, of_user: list[Setting]) -> list[Setting]:
    if not wanted_groups(desired, host):
        return []
    settings = {
        "format": formats.RECORD,
        "settings": [setting.to_json() for setting in of_user],
        "monitor": monitor_program(host) if desired["nsight_monitor_autostart"] else None,
        "users_with_own_task": autostart.users_with_task(desired, host),
    }
    texts = ((SCRIPT, script_text()), (SETTINGS, json.dumps(settings)))
    return [Setting(file.path, None, FILE, base64.b64encode(text.encode()).decode()) for file, text in texts]


def _action(host: Host, group: Group) -> dict[str, str]:
    expand = host.read(Windows).expand
    return {
        "path": expand(r"%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe"),
        "arguments": "-NoProfile -NonInteractive -WindowStyle Hidden -ExecutionPolicy Bypass "
        f'-File "{expand(SCRIPT.path)}" -Groups {group.sid}',
    }


def _has_task(host: Host, group: Group) -> bool:
    task, action = host.read(Monitor).tasks.get(TASK_PREFIX + group.sid), _action(host, group)
    return bool(
        task
        and task.runs_at_logon
        and task.runs_in_parallel
        and not task.users
        and task.group in group.spellings
        and same_path(task.command, action["path"])
        and task.arguments == action["arguments"]
    )


def without_task(desired: Desired, host: Host) -> list[Group]:
    return [group for group in wanted_groups(desired, host).values() if not _has_task(host, group)]


def task_arguments(host: Host, group: Group) -> dict[str, Any]:
    """Return the arguments of win_scheduled_task that differ between a group's task and a user's task."""
    return {
        "name": TASK_PREFIX + group.sid,
        "actions": [_action(host, group)],
        "triggers": [{"type": "logon", "enabled": True}],
        "group": group.sid,
        "logon_type": "group",
        "multiple_instances": _PARALLEL,
    }


def stale_tasks(desired: Desired, host: Host) -> list[str]:
    if host.read(Users).unresolved:
        return []
    names = {TASK_PREFIX + sid for sid in wanted_groups(desired, host)}
    return sorted(name for name in host.read(Monitor).tasks.keys() - names if name.startswith(TASK_PREFIX))
