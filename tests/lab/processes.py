"""Start and stop the lab's own processes."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess

_SYS_PIDFD_OPEN = 434


def output(command, **options):
    options.setdefault("input", "")
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(
            f"{command[-1]}\nexit {done.returncode}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
    return done.stdout


def detach(command, log, env=None, cwd=None):
    """Start a command that outlives its caller; returns the line that it prints once it is ready."""
    with (
        log.open("a") as errors,
        subprocess.Popen(
            ["setsid", "--fork", *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=env,
            cwd=cwd,
        ) as process,
    ):
        line = process.stdout.readline()
    if not line:
        raise RuntimeError(f"{command[-1]} did not start:\n{log.read_text()}")
    return line


def handle_of(pid):
    """Return a descriptor that is readable once the process ends. conda-forge's Python lacks `os.pidfd_open`."""
    if (handle := ctypes.CDLL(None, use_errno=True).syscall(_SYS_PIDFD_OPEN, pid, 0)) < 0:
        raise OSError(ctypes.get_errno(), "pidfd_open")
    return handle


def kill(pid):
    """End the first process of a PID namespace, and wait until all that ran in it is gone."""
    with contextlib.suppress(ProcessLookupError):
        handle = handle_of(pid)
        try:
            os.kill(pid, signal.SIGKILL)
            select.select([handle], [], [], 60)
        finally:
            os.close(handle)
