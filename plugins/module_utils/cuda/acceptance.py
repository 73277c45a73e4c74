"""Runs the acceptance test, in which an ordinary user runs a CUDA kernel on each device and checks the result."""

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
    # Test each device once. In exclusive compute mode, two parallel tests of one device would block each other.
    unique = list(dict.fromkeys(devices))
    with ThreadPoolExecutor(len(unique) or 1) as pool:
        runs = pool.map(lambda device: run_client(script, user, timeout, device), unique)
        return {device: read_result(run, timeout) for device, run in zip(unique, runs)}


def read_result(run: Outcome, timeout: float) -> dict[str, str]:
    verdict = re.search(r"(?m)^(passed|failed|busy): (.*)", run.output)
    if verdict and run.rc == 0:
        return {"outcome": verdict[1], "detail": verdict[2]}
    calls = re.findall(r"(?m)^calling: (\w+)", run.output)
    step = calls[-1] if calls and not verdict else "the test's process"
    if run.rc is None:
        detail = f"{step} gave no answer in {timeout:g} s"
    elif run.rc < 0:
        detail = f"{step} crashed with signal {-run.rc}"
    else:
        last_line = run.output.strip().rpartition("\n")[2]
        detail = f"the test's process exited with {run.rc}: {last_line[-200:]}"
    return {"outcome": "failed", "detail": detail}
