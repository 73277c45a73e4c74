"""Runs a command in the same environment that a user gets at login.

`su` and `sshd` are not used, because they would log a session on the host and start the user's services.
"""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .. import process
from ..ownership import is_root
from .files import text_of
from .system import environment_kind

_PATH = "/usr/local/bin:/usr/bin:/bin"
_OVER_SSH = {"SSH_CONNECTION": "::1 1024 ::1 22", "SSH_CLIENT": "::1 1024 22", "SSH_TTY": os.devnull}
_MAX_OUTPUT = 1 << 20


class Answer(NamedTuple):
    rc: int | None  # None if the command timed out
    # The output lines that began with "debuglab: ", without that prefix. All other output stays on the host.
    lines: list[str]


def answer_in(outcome: process.Outcome) -> Answer:
    return Answer(outcome.rc, re.findall(r"(?m)^debuglab: (.*)", outcome.output))


def _set_by_sshd() -> dict[str, str]:
    """Return the variables that sshd's SetEnv sets for all users, that is, before any Match block.

    If a variable is set twice, the first value wins.
    """
    files = [*sorted(Path("/etc/ssh/sshd_config.d").glob("*.conf")), Path("/etc/ssh/sshd_config")]
    texts = [re.split(r"(?mi)^\s*Match\s", text_of(file))[0] for file in files if os.access(file, os.R_OK)]
    lines = "".join(re.findall(r"(?mi)^\s*SetEnv\s(.*)", "\n".join(texts))[:1])
    return {name: value.strip('"') for name, value in reversed(re.findall(r'(\w+)=("[^"]*"|[^\s"]*)', lines))}


def _environment(home: str, is_interactive: bool) -> dict[str, str]:
    """Return the environment that pam_env and sshd give to a session before its shell starts."""
    # Keep LD_LIBRARY_PATH, because in a container every process gets the image's variables without a login.
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    env.update(PATH=_PATH, HOME=home)
    settings = text_of(Path("/etc/security/pam_env.conf"))
    for name, value in re.findall(r'(?m)^(\w+)[ \t]+DEFAULT=("[^"\n]*"|\S*)', settings):
        env[name] = re.sub(r"[$@]\{(\w+)\}", lambda match: env.get(match[1], ""), value.strip('"'))
    for name, value in re.findall(
        r"(?m)^[ \t]*(?:export )?(\w+)=([^#\n\0]*)", text_of(Path("/etc/environment"))
    ):
        env[name] = value.strip().strip("\"'")
    # As root, simulate a user who logs in over SSH. As another user, add sshd's variables only in an SSH session.
    if is_root() or "SSH_CONNECTION" in os.environ:
        env.update(_set_by_sshd(), **(_OVER_SSH if is_interactive else {}))
    if environment_kind() == "container":
        env["PATH"] = f"{os.environ.get('PATH', '')}:{env['PATH']}"
    return env


def _kill_daemons(mark: bytes) -> None:
    """Kill every process whose environment contains `mark`.

    A shell start-up file may start a daemon, such as ssh-agent, that leaves the shell's session.
    """
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (entry / "environ").read_bytes():
                os.kill(int(entry.name), signal.SIGKILL)


def run_at_login(
    command: str,
    timeout: float,
    user: pwd.struct_passwd | None,
    *,
    account: pwd.struct_passwd | None = None,
    is_interactive: bool = False,
    variables: Mapping[str, str] | None = None,
) -> Answer:
    """Run a command in a login shell.

    If `account` is given, run the command with that account's shell and start-up files. If `account` is None, run the
    command in bash with only the system-wide start-up files.
    """
    shell = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"
    if account and account.pw_shell.endswith("sh") and os.access(account.pw_shell, os.X_OK):
        shell = account.pw_shell
    # csh accepts no other option together with -l.
    argv = [shell, "-l", *([] if shell.endswith("csh") else ["-i"] * is_interactive + ["-c", command])]
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="debuglab-"))
        if user:
            os.chown(scratch, user.pw_uid, user.pw_gid)
        env = {**_environment(account.pw_dir if account else scratch, is_interactive), **(variables or {})}
        env.update(SHELL=shell, TERM="dumb", HISTFILE=os.devnull, DEBUGLAB_LOGIN=scratch)
        if named := account or user:
            env.update(USER=named.pw_name, LOGNAME=named.pw_name)
        # Use files instead of pipes, because a daemon would keep a pipe open. Also pass the command on stdin, because
        # a start-up file may `exec` another shell.
        given, output = (stack.enter_context(tempfile.TemporaryFile()) for __ in range(2))
        os.pwrite(given.fileno(), f"{command}\n".encode(), 0)
        started = process.start(
            argv, env=env, cwd=Path("/"), user=user, stdin=given.fileno(), stdout=output.fileno()
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            started.wait(timeout)
        rc = started.returncode
        process.end(started)
        if account:
            _kill_daemons(f"DEBUGLAB_LOGIN={scratch}\0".encode())
        output.seek(max(output.seek(0, os.SEEK_END) - _MAX_OUTPUT, 0))
        return answer_in(process.Outcome(rc, output.read().decode(errors="replace")))
