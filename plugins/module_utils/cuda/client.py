"""Call the driver's library from a process of its own, since a sick driver can crash or hang its caller."""

from __future__ import annotations

import os
import pwd
import sys
from pathlib import Path

from .. import process

# Ansible's own may lie where only root can reach it.
PYTHONS = tuple(dict.fromkeys([os.path.realpath(sys.executable), "/usr/bin/python3"]))


def run_client(
    script: str, user: pwd.struct_passwd | None, timeout: float, device: str | None = None
) -> process.Outcome:
    """Run Python source as that user. It sees that one device, or all."""
    env = {
        **process.environment(user),
        "CUDA_CACHE_DISABLE": "1",
        # As a client of MPS we would wait for the other users' jobs to end, and hold up the next.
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
