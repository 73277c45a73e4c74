"""Run a step to its end, whatever happens to the connection that started it."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any, Callable


def run_detached(
    step: Callable[[], dict[str, Any]], afterwards: Callable[[], None] | None = None
) -> dict[str, Any]:
    """Return the result of `step`, which runs in a session of its own. `afterwards` follows it there, unawaited."""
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
        # sshd waits for whoever has the connection's pipes open.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        try:
            result = step()
        except Exception as error:  # there is no stderr for a traceback
            result = {"failed": True, "msg": str(error) or type(error).__name__}
        with contextlib.suppress(BrokenPipeError), os.fdopen(writer, "w") as answering:
            json.dump(result, answering)
        if afterwards:
            afterwards()
    finally:
        # The module's own handlers at exit belong to the parent.
        os._exit(0)
