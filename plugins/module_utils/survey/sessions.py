"""Who is logged in. Ansible's own connections are no logins."""

from __future__ import annotations

import contextlib
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .context import Context
from .processes import TICKS, Process, Processes, all_processes

_SSH_SESSION = re.compile(r"sshd(?:-session)?: ([^\s@]+)@")
# What stands between sshd and a module: shells, and the programs that change the user.
_LAUNCHER = re.compile(r"(ba|da|z|k|c|tc|fi)?sh|sudo.*|su|doas")
_PYTHON = re.compile(r"(platform-)?python[\d.]*")
# A module has unpacked itself by this age, and Ansible's small commands, such as mkdir, have ended.
_START_SECONDS = 3
_POLL_SECONDS = 0.2


def ssh_sessions(processes: Processes) -> dict[Process, str]:
    """Each session with its user, with or without a terminal."""
    return {p: match[1] for p in processes.by_pid.values() if (match := _SSH_SESSION.match(p.title))}


def _has_payload(process: Process) -> bool:
    """Whether it made the folder into which a module unpacks itself as it starts."""
    started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + process.started / TICKS
    for folder in Path(tempfile.gettempdir()).glob("ansible_*_payload_*"):
        with contextlib.suppress(FileNotFoundError):
            status = folder.lstat()
            is_ours = folder in Path(__file__).parents
            if (
                not is_ours
                and status.st_uid == process.uid
                and -1 < status.st_mtime - started < _START_SECONDS
            ):
                return True
    return False


def _is_module(processes: Processes, process: Process) -> bool:
    """Whether a command is a running Ansible module, and nothing else."""
    if _LAUNCHER.fullmatch(process.name):
        children = processes.children.get(process.pid, [])
        return bool(children) and all(_is_module(processes, child) for child in children)
    # With pipelining, Python reads the module from its input.
    is_wrapper = all(Path(script).name.startswith("AnsiballZ_") for script in process.arguments[1:2])
    return bool(_PYTHON.fullmatch(process.name)) and is_wrapper and _has_payload(process)


def _is_a_persons(processes: Processes, command: Process) -> bool:
    """A command that has only just begun is watched until it ends, or shows what it is."""
    while (now := processes.by_pid.get(command.pid)) and not _is_module(processes, now):
        if now.age_seconds > _START_SECONDS:
            return True
        time.sleep(_POLL_SECONDS)
        processes = Processes()
    return False


def _ssh_users(processes: Processes) -> Iterator[str]:
    ours, sessions = processes.ours(), ssh_sessions(processes)
    own_account = {user for session, user in sessions.items() if session.pid in ours}
    for session, user in sessions.items():
        # Ansible keeps a connection open between tasks, and a second controller may be at work too.
        commands = () if session.pid in ours else processes.children.get(session.pid, ())
        if user not in own_account or any(_is_a_persons(processes, command) for command in commands):
            yield user


def logins(context: Context) -> list[str]:
    processes = all_processes()
    known = processes.ours() | {pid for each in ssh_sessions(processes) for pid in (each.pid, each.parent)}
    # `who -u` gives name, line, date, time, idle time and the login's process id.
    rows = [line.split() for line in context.output("who", "-u").splitlines()]
    at_terminals = [row[0] for row in rows if row and not any(str(pid) in row[5:] for pid in known)]
    at_seats = list(_logind_users(context, known))
    # Last, since it may wait, and `known` would be out of date by then.
    return [*_ssh_users(processes), *at_terminals, *at_seats]


def has_logind() -> bool:
    return Path("/run/systemd/seats").is_dir()


def _logind_users(context: Context, known: set[int]) -> Iterator[str]:
    """Some systems have no utmp for `who` to read."""
    listing = context.output("loginctl", "list-sessions", "--no-legend") if has_logind() else ""
    for session in re.findall(r"(?m)^\s*(\S+)", listing):
        # A session may end between the two commands.
        shown = context.run("loginctl", "show-session", session).output
        facts = dict(re.findall(r"(?m)^(\w+)=(.*)", shown))
        if (
            facts.get("Class") in ("user", "user-early")
            and facts.get("State") != "closing"
            and facts.get("Service") not in ("cron", "crond")
            and int(facts.get("Leader", 0)) not in known
        ):
            yield facts["Name"]
