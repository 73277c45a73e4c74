"""Run a command in the environment that a login gets.

`su` and `sshd` are not used: they would leave a session in the host's logs, and start that user's services.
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
    rc: int | None  # None when the time limit ended it
    # The lines that began with "debuglab: ", less that. Whatever else a login prints stays on the host.
    lines: list[str]


def answer_in(outcome: process.Outcome) -> Answer:
    return Answer(outcome.rc, re.findall(r"(?m)^debuglab: (.*)", outcome.output))


def _set_by_sshd() -> dict[str, str]:
    """SetEnv for everyone, which is before any Match. Of two values, the first counts."""
    files = [*sorted(Path("/etc/ssh/sshd_config.d").glob("*.conf")), Path("/etc/ssh/sshd_config")]
    texts = [re.split(r"(?mi)^\s*Match\s", text_of(file))[0] for file in files if os.access(file, os.R_OK)]
    lines = "".join(re.findall(r"(?mi)^\s*SetEnv\s(.*)", "\n".join(texts))[:1])
    return {name: value.strip('"') for name, value in reversed(re.findall(r'(\w+)=("[^"]*"|[^\s"]*)', lines))}


def _environment(home: str, is_interactive: bool) -> dict[str, str]:
    """What pam_env and sshd give a session, before its shell starts."""
    # In a container every process starts with the image's variables, and none with a login.
    env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    env.update(PATH=_PATH, HOME=home)
    settings = text_of(Path("/etc/security/pam_env.conf"))
    for name, value in re.findall(r'(?m)^(\w+)[ \t]+DEFAULT=("[^"\n]*"|\S*)', settings):
        env[name] = re.sub(r"[$@]\{(\w+)\}", lambda match: env.get(match[1], ""), value.strip('"'))
    for name, value in re.findall(
        r"(?m)^[ \t]*(?:export )?(\w+)=([^#\n\0]*)", text_of(Path("/etc/environment"))
    ):
        env[name] = value.strip().strip("\"'")
    # Root's survey stands in for users who come by SSH. Anyone else's came as they do.
    if is_root() or "SSH_CONNECTION" in os.environ:
        env.update(_set_by_sshd(), **(_OVER_SSH if is_interactive else {}))
    if environment_kind() == "container":
        env["PATH"] = f"{os.environ.get('PATH', '')}:{env['PATH']}"
    return env


def _end_daemons(mark: bytes) -> None:
    """A start-up file may start ssh-agent or the like, which leaves the shell's session."""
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
    """With an `account`, in its shell and with its start-up files. Otherwise in bash, with the host's alone."""
    shell = "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh"
    if account and account.pw_shell.endswith("sh") and os.access(account.pw_shell, os.X_OK):
        shell = account.pw_shell
    # csh takes no other option beside -l.
    argv = [shell, "-l", *([] if shell.endswith("csh") else ["-i"] * is_interactive + ["-c", command])]
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="debuglab-"))
        if user:
            os.chown(scratch, user.pw_uid, user.pw_gid)
        env = {**_environment(account.pw_dir if account else scratch, is_interactive), **(variables or {})}
        env.update(SHELL=shell, TERM="dumb", HISTFILE=os.devnull, DEBUGLAB_LOGIN=scratch)
        if named := account or user:
            env.update(USER=named.pw_name, LOGNAME=named.pw_name)
        # Files, since a daemon would keep a pipe open. A start-up file may `exec` another shell, which reads stdin.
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
            _end_daemons(f"DEBUGLAB_LOGIN={scratch}\0".encode())
        output.seek(max(output.seek(0, os.SEEK_END) - _MAX_OUTPUT, 0))
        return answer_in(process.Outcome(rc, output.read().decode(errors="replace")))
