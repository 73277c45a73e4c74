"""Finds the users who are logged in. Ansible's own connections do not count as logins."""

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
# These programs can run between sshd and an Ansible module: shells, and programs that switch the user.
_LAUNCHER = re.compile(r"(ba|da|z|k|c|tc|fi)?sh|sudo.*|su|doas")
_PYTHON = re.compile(r"(platform-)?python[\d.]*")
# Within this time, an Ansible module has unpacked itself, and Ansible's short commands, such as mkdir, have exited.
_START_SECONDS = 3
_POLL_SECONDS = 0.2


def ssh_sessions(processes: Processes) -> dict[Process, str]:
    """Return each SSH session's process with its user name. Sessions without a terminal are included."""
    return {p: match[1] for p in processes.by_pid.values() if (match := _SSH_SESSION.match(p.title))}


def _has_payload(process: Process) -> bool:
    """Return True if the process created an `ansible_*_payload_*` folder, as an Ansible module does at its start."""
    started = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + process.started / TICKS
    for folder in Path(tempfile.gettempdir()).glob("ansible_*_payload_*"):
        with contextlib.suppress(FileNotFoundError):
            status = folder.lstat()
            is_own_payload = folder in Path(__file__).parents
            if (
                not is_own_payload
                and status.st_uid == process.uid
                and -1 < status.st_mtime - started < _START_SECONDS
            ):
                return True
    return False


def _is_module(processes: Processes, process: Process) -> bool:
    """Return True if the process is an Ansible module, or a shell or sudo that runs only Ansible modules."""
    if _LAUNCHER.fullmatch(process.name):
        children = processes.children.get(process.pid, [])
        return bool(children) and all(_is_module(processes, child) for child in children)
    # With pipelining, Python has no script argument, because it reads the module from stdin.
    is_wrapper = all(Path(script).name.startswith("AnsiballZ_") for script in process.arguments[1:2])
    return bool(_PYTHON.fullmatch(process.name)) and is_wrapper and _has_payload(process)


def _is_started_by_person(processes: Processes, command: Process) -> bool:
    """Return True if a person, not Ansible, started the command.

    For a new command, wait up to _START_SECONDS to see whether it exits or turns out to be an Ansible module.
    """
    while (now := processes.by_pid.get(command.pid)) and not _is_module(processes, now):
        if now.age_seconds > _START_SECONDS:
            return True
        time.sleep(_POLL_SECONDS)
        processes = Processes()
    return False


def _ssh_users(processes: Processes) -> Iterator[str]:
    own_pids, sessions = processes.own_pids(), ssh_sessions(processes)
    own_account = {user for session, user in sessions.items() if session.pid in own_pids}
    for session, user in sessions.items():
        # A session of Ansible's account counts only if it runs a person's command. Ansible keeps its connection open
        # between tasks, and a second controller may be connected too.
        commands = () if session.pid in own_pids else processes.children.get(session.pid, ())
        if user not in own_account or any(_is_started_by_person(processes, command) for command in commands):
            yield user


def logins(context: Context) -> list[str]:
    processes = all_processes()
    known = processes.own_pids() | {
        pid for each in ssh_sessions(processes) for pid in (each.pid, each.parent)
    }
    # `who -u` gives name, line, date, time, idle time and the login's process id.
    rows = [line.split() for line in context.output("who", "-u").splitlines()]
    at_terminals = [row[0] for row in rows if row and not any(str(pid) in row[5:] for pid in known)]
    at_seats = list(_logind_users(context, known))
    # Read the SSH users last, because that step may wait, and the pids in `known` would then be out of date.
    return [*_ssh_users(processes), *at_terminals, *at_seats]


def has_logind() -> bool:
    return Path("/run/systemd/seats").is_dir()


def _logind_users(context: Context, known: set[int]) -> Iterator[str]:
    """Yield the users who have a logind session. debuglab asks logind because some systems have no utmp for `who`."""
    listing = context.output("loginctl", "list-sessions", "--no-legend") if has_logind() else ""
    for session in re.findall(r"(?m)^\s*(\S+)", listing):
        # Ignore a failure here, because the session may have ended after it was listed.
        shown = context.run("loginctl", "show-session", session).output
        facts = dict(re.findall(r"(?m)^(\w+)=(.*)", shown))
        if (
            facts.get("Class") in ("user", "user-early")
            and facts.get("State") != "closing"
            and facts.get("Service") not in ("cron", "crond")
            and int(facts.get("Leader", 0)) not in known
        ):
            yield facts["Name"]
