"""Test whether CUDA starts for a non-root user after a login, and which GPUs that user can see."""

from __future__ import annotations

import contextlib
import inspect
import os
import pwd
import re
import shlex
from typing import Any

from ..cuda import start
from ..cuda.client import PYTHONS, run_client
from .context import Context
from .gpus import pci_devices
from .login import Answer, answer_in, run_at_login
from .mig import has_instances
from .system import has_gpu_operator

# These show a driver on a normal host, in a container, in WSL, and on a Jetson.
_SIGNS_OF_A_DRIVER = ("/proc/driver/nvidia/version", "/dev/nvidiactl", "/dev/dxg", "/dev/nvgpu")
_NO_DEVICE = 100
# This quoting means the same in every shell.
_RUN_SOURCE = """-I -S -c 'import os; exec(os.environ["DEBUGLAB_SOURCE"])'"""


def _values(answer: Answer, key: str) -> list[str]:
    return [value for name, __, value in (line.partition(" ") for line in answer.lines) if name == key]


def _code(answer: Answer) -> int | None:
    return next((int(value.split()[0]) for value in _values(answer, "returned")), None)


def _account(user: pwd.struct_passwd | None) -> pwd.struct_passwd | None:
    """Return the account whose shell start-up files are read.

    Return None for the user `nobody`, who has no shell start-up files.
    """
    with contextlib.suppress(KeyError):
        account = user or pwd.getpwuid(os.geteuid())
        return None if account.pw_name == "nobody" else account
    return None


def _one_device_of_each_gpu(context: Context) -> str:
    listing = context.output("nvidia-smi", "-L") if has_instances() else ""
    found = re.findall(r"(?m)^GPU \d+: .*\(UUID: (\S+)\)(?:\n\s+MIG .*\(UUID: (\S+)\))?", listing)
    return " ".join(f"{gpu}={instance or gpu}" for gpu, instance in found)


def _ask_at_login(context: Context, source: str) -> Answer:
    user = context.ordinary_user
    variables = {"DEBUGLAB_SOURCE": source, "DEBUGLAB_ALONE": _one_device_of_each_gpu(context)}
    # An interactive shell reads more start-up files. If one of them needs a terminal, the shell exits, so then try
    # a non-interactive shell.
    for is_interactive in (True, False):
        for python in PYTHONS:
            answer = run_at_login(
                f"exec {shlex.quote(python)} {_RUN_SOURCE}",
                context.timeout,
                user,
                account=_account(user),
                is_interactive=is_interactive,
                variables=variables,
            )
            if answer.lines or answer.rc is None:
                return answer
    return answer


def initialisation(context: Context) -> dict[str, Any]:
    user = context.ordinary_user
    who = user.pw_name if user else "this user"
    has_gpu = any(map(os.path.exists, _SIGNS_OF_A_DRIVER)) or pci_devices(context)
    # The GPU Operator gives its libraries to containers only.
    if has_gpu_operator() or not has_gpu:
        return {"tried": False, "user": who}
    source = inspect.getsource(start)
    answer = _ask_at_login(context, source)
    uid, groups = context.ordinary_ids
    found = {
        "tried": True,
        "user": who,
        "uid": uid,
        "groups": groups,
        "rc": answer.rc,
        "timeout": context.timeout,
        "began": "began" in answer.lines,
        "unloadable": "".join(_values(answer, "unloadable"))[:300],
        "code": _code(answer),
        "error": "".join(_values(answer, "returned")).partition(" ")[2],
        "library": "".join(_values(answer, "library")),
        "variables": _values(answer, "variable"),
        "devices": sorted(set(_values(answer, "device"))),
    }
    if found["code"] != 0 and answer.rc is not None:
        code = _code(answer_in(run_client(source, user, context.timeout)))
        found["starts_without_login"] = code == 0
        # "No device" has many causes. If CUDA works for root, the cause is this user's permissions.
        if user and code == _NO_DEVICE:
            found["starts_for_root"] = _code(answer_in(run_client(source, None, context.timeout))) == 0
    return found
