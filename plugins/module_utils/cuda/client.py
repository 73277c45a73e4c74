"""Calls libcuda in a separate process, because a faulty driver can crash or hang the process that calls it."""

from __future__ import annotations

import os
import pwd
import sys
from pathlib import Path

from .. import process

# Also try the system's Python, because Ansible's Python may be in a folder that only root can read.
PYTHONS = tuple(dict.fromkeys([os.path.realpath(sys.executable), "/usr/bin/python3"]))


def run_client(
    script: str, user: pwd.struct_passwd | None, timeout: float, device: str | None = None
) -> process.Outcome:
    """Run a Python script as `user`. CUDA sees only `device`, or all devices if `device` is None."""
    env = {
        **process.environment(user),
        "CUDA_CACHE_DISABLE": "1",
        # Do not connect to MPS. An MPS client waits for other users' jobs to end, and delays the jobs after it.
        "CUDA_MPS_PIPE_DIRECTORY": "/nonexistent",
    }
    env.pop("CUDA_VISIBLE_DEVICES", None)
    if device is not None:
        env["CUDA_VISIBLE_DEVICES"] = device
    for python in PYTHONS:
        outcome = process.run([python, "-I", "-S", "-c", script], timeout, env, user, Path("/"))
        if outcome.rc != 127:
            break
    return outcome
