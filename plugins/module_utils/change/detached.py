"""Runs a function in a detached process, so that the function finishes even if the SSH connection is lost."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any, Callable


def run_detached(
    step: Callable[[], dict[str, Any]], afterwards: Callable[[], None] | None = None
) -> dict[str, Any]:
    """Run `step` in a child process with its own session, and return the result.

    The child process then runs `afterwards`, and the caller does not wait for that.
    """
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            answer = pipe.read()
        return (
            dict(json.loads(answer))
            if answer
            else {"failed": True, "msg": "The step was killed on the host."}
        )
    try:
        os.close(reader)
        os.setsid()
        os.chdir("/")
        # Detach from the connection's pipes, because sshd waits for every process that has them open.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        try:
            result = step()
        except Exception as error:  # the child has no stderr on which to print a traceback
            result = {"failed": True, "msg": str(error) or type(error).__name__}
        with contextlib.suppress(BrokenPipeError), os.fdopen(writer, "w") as answering:
            json.dump(result, answering)
        if afterwards:
            afterwards()
    finally:
        # Skip the module's exit handlers, because only the parent process may run them.
        os._exit(0)
