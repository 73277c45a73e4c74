"""Manage the scheduled tasks that start the Nsight Monitor on the desktop of each user who debugs."""

from typing import Any

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.desktop import Monitor, Session, Sessions
from ...platform.windows.programs import same_path
from ...platform.windows.store import User, Users
from ..versions import installed_nsight, monitor_program

TASK_PREFIX = "debuglab Nsight Monitor "


def _is_wanted(desired: Desired, host: Host) -> bool:
    return bool(
        desired.wants("nsight_monitor") and desired["nsight_monitor_autostart"] and monitor_program(host)
    )


def wanted_tasks(desired: Desired, host: Host) -> dict[str, User]:
    users = host.read(Users).by_sid if _is_wanted(desired, host) else {}
    return {TASK_PREFIX + sid: user for sid, user in users.items()}


def task_for(host: Host, sid: str) -> str | None:
    """Return the name of a scheduled task that starts the Nsight Monitor when this user logs on, or None.

    A task that debuglab did not create counts too.
    """
    user, program = host.read(Users).by_sid[sid], monitor_program(host) or ""
    return next(
        (
            name
            for name, task in host.read(Monitor).tasks.items()
            if task.runs_at_logon
            and same_path(task.command, program)
            and task.users
            and task.users <= user.spellings
        ),
        None,
    )


def faulty_tasks(desired: Desired, host: Host) -> dict[str, User]:
    wanted = wanted_tasks(desired, host)
    return {name: user for name, user in wanted.items() if not task_for(host, name.removeprefix(TASK_PREFIX))}


def task_arguments(desired: Desired, host: Host) -> list[dict[str, Any]]:
    """Return the arguments of win_scheduled_task for each user who has no working task."""
    return [
        {
            "name": name,
            "actions": [{"path": monitor_program(host)}],
            "triggers": [{"type": "logon", "user_id": user.account, "enabled": True}],
            "username": user.account,
            "logon_type": "interactive_token",
        }
        for name, user in faulty_tasks(desired, host).items()
    ]


def stale_tasks(desired: Desired, host: Host) -> list[str]:
    if host.read(Users).unresolved:
        return []
    names = set(wanted_tasks(desired, host))
    # Nsight is about to be reinstalled, so keep the scheduled tasks of its users.
    if desired.wants("nsight") and installed_nsight(host) is None:
        names = {TASK_PREFIX + sid for sid in host.read(Users).by_sid}
    return sorted(
        name for name in host.read(Monitor).tasks if name.startswith(TASK_PREFIX) and name not in names
    )


def users_with_task(desired: Desired, host: Host) -> list[str]:
    """Return the SIDs of the users who have a task from debuglab once the role has run."""
    kept = host.read(Monitor).tasks.keys() - stale_tasks(desired, host)
    names = {*wanted_tasks(desired, host), *(name for name in kept if name.startswith(TASK_PREFIX))}
    return sorted(name.removeprefix(TASK_PREFIX) for name in names)


def console_session(desired: Desired, host: Host) -> Session | None:
    """Return the Windows session at the physical console, if the Nsight Monitor should run in that session."""
    users = host.read(Users).everyone if _is_wanted(desired, host) else {}
    return next((s for s in host.read(Sessions).all if s.at_console and s.sid in users), None)


def runs_in(host: Host, session: Session) -> bool:
    return any(process.session == session.id for process in host.read(Monitor).processes)
