"""Runs commands with a time limit that works even when the command can't be killed."""

from __future__ import annotations

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .ownership import control_of

# The longest wait for a killed process. A process in uninterruptible sleep survives SIGKILL.
_REAP_SECONDS = 0.5
# These folders are often missing from the PATH: in containers, in WSL, under Ansible, and under sudo on RHEL.
_EXTRA_PATH = "/usr/local/nvidia/bin:/usr/lib/wsl/lib:/usr/bin:/usr/sbin:/sbin:/usr/local/bin:/usr/local/sbin"
_MAX_TEXT_BYTES = 1 << 23
_READ_SECONDS = 10


class Outcome(NamedTuple):
    """Holds the result of a command. `rc` is None after a timeout. `output` contains both stdout and stderr."""

    rc: int | None
    output: str


def search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), _EXTRA_PATH])


def environment(user: pwd.struct_passwd | None = None) -> dict[str, str]:
    """Return the environment for a child process.

    If the child runs as another user, it inherits only PATH and LD_LIBRARY_PATH, because other variables may contain
    a password.
    """
    kept = {name: value for name, value in os.environ.items() if not user or name == "LD_LIBRARY_PATH"}
    return {**kept, "PATH": search_path(), "LC_ALL": "C"}


def start(
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    user: pwd.struct_passwd | None = None,
    stdin: int = subprocess.DEVNULL,
    stdout: int = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """Start a command in a new session, so that the function `end` can kill all of its child processes.

    If root starts a program that an ordinary user can modify, the program runs as that user instead of as root.
    """
    program = shutil.which(argv[0], path=(env or {}).get("PATH") or search_path()) or argv[0]
    if user is None and (control := control_of(program)):
        user = control.user
    return subprocess.Popen(
        argv,
        executable=program,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.STDOUT,
        cwd=cwd,
        env=environment(user) if env is None else env,
        start_new_session=True,
        user=user.pw_uid if user else None,
        group=user.pw_gid if user else None,
        extra_groups=os.getgrouplist(user.pw_name, user.pw_gid) if user else None,
    )


def end(process: subprocess.Popen[bytes]) -> None:
    """Kill every process in the command's session.

    Killing the process group is not enough, because a debugger puts the debugged program in another group.
    """
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if os.getsid(int(entry.name)) == process.pid:
                    os.kill(int(entry.name), signal.SIGKILL)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_REAP_SECONDS)
    for pipe in (process.stdin, process.stdout):
        if pipe:
            with contextlib.suppress(BrokenPipeError):
                pipe.close()


def finish(process: subprocess.Popen[bytes], timeout: float) -> Outcome:
    try:
        output, __ = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        end(process)
        return Outcome(None, (expired.output or b"").decode(errors="replace"))
    return Outcome(process.returncode, output.decode(errors="replace"))


def run(
    argv: Sequence[str],
    timeout: float,
    env: Mapping[str, str] | None = None,
    user: pwd.struct_passwd | None = None,
    cwd: Path | None = None,
) -> Outcome:
    """Run a command until it exits or times out. If the command can't be started, `rc` is 127, as in a shell."""
    try:
        process = start(argv, env=env, cwd=cwd, user=user)
    except OSError as error:
        return Outcome(127, str(error))
    return finish(process, timeout)


def read_as(user: pwd.struct_passwd | None, path: Path) -> str | None:
    """Read a file as `user`.

    Return "" if the file is missing, and None if the file is unreadable or not a regular file.
    """
    script = (
        'if [ -f "$1" ]; then exec head -c "$2" -- "$1"; fi; [ -e "$1" ] || [ -h "$1" ] && exit 1; exit 0'
    )
    rc, output = run(
        ["/bin/sh", "-c", script, "sh", str(path), str(_MAX_TEXT_BYTES)], _READ_SECONDS, user=user
    )
    return output if rc == 0 else None


def read_untrusted_file(path: Path) -> str:
    """Read a file safely, even if an ordinary user has replaced it with a link or a FIFO.

    Return "" if the file can't be read.
    """
    if control := control_of(path):
        return read_as(control.user, path) or ""
    with contextlib.suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return ""


def processes_of(*programs: str) -> Iterator[Path]:
    # The Linux kernel keeps only the first 15 bytes of a process name.
    wanted = {program.encode()[:15] for program in programs}
    for name in Path("/proc").glob("[0-9]*/comm"):
        with contextlib.suppress(OSError):
            if name.read_bytes().strip() in wanted:
                yield name.parent
