"""The acceptance test: an ordinary user runs a kernel on each device, and gets the right result."""

from __future__ import annotations

import inspect
import pwd
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ..process import Outcome
from . import kernel
from .client import run_client


def accept(
    devices: Sequence[str], user: pwd.struct_passwd | None, timeout: float
) -> dict[str, dict[str, str]]:
    script = inspect.getsource(kernel)
    # Two tests of one device would take it from each other in exclusive mode.
    unique = list(dict.fromkeys(devices))
    with ThreadPoolExecutor(len(unique) or 1) as pool:
        runs = pool.map(lambda device: run_client(script, user, timeout, device), unique)
        return {device: read_result(run, timeout) for device, run in zip(unique, runs)}


def read_result(run: Outcome, timeout: float) -> dict[str, str]:
    said = re.search(r"(?m)^(passed|failed|busy): (.*)", run.output)
    if said and run.rc == 0:
        return {"outcome": said[1], "detail": said[2]}
    calls = re.findall(r"(?m)^calling: (\w+)", run.output)
    step = calls[-1] if calls and not said else "the test's process"
    if run.rc is None:
        detail = f"{step} gave no answer in {timeout:g} s"
    elif run.rc < 0:
        detail = f"{step} crashed with signal {-run.rc}"
    else:
        last_line = run.output.strip().rpartition("\n")[2]
        detail = f"the test's process exited with {run.rc}: {last_line[-200:]}"
    return {"outcome": "failed", "detail": detail}
