"""Whether CUDA starts for an ordinary user."""

from __future__ import annotations

import os
from typing import Any

from ..cuda.client import run_client
from .context import Context
from .system import has_gpu_operator

# NVIDIA's module, the same seen from a container, WSL, and a Jetson.
_SIGNS_OF_A_DRIVER = ("/proc/driver/nvidia/version", "/dev/nvidiactl", "/dev/dxg", "/dev/nvgpu")
# cuInit makes no context, so it takes no GPU from a job, whatever the compute mode.
_ASK = """
import ctypes
try:
    cuda = ctypes.CDLL("libcuda.so.1")
except OSError as error:
    print("unloadable", error)
else:
    code, name = cuda.cuInit(0), ctypes.c_char_p()
    cuda.cuGetErrorName(code, ctypes.byref(name))
    print("returned", code, (name.value or b"").decode())
"""


def initialisation(context: Context) -> dict[str, Any]:
    user = context.ordinary_user
    who = user.pw_name if user else "this user"
    # The GPU Operator gives its libraries to containers only.
    if has_gpu_operator() or not any(map(os.path.exists, _SIGNS_OF_A_DRIVER)):
        return {"tried": False, "user": who}
    rc, output = run_client(_ASK, user, context.timeout)
    answer = {"tried": True, "user": who, "rc": rc, "output": output[-600:], "timeout": context.timeout}
    # "No device" has many causes. If root gets one, it is this user's rights.
    if user and "returned 100" in output:
        answer["starts_for_root"] = "returned 0" in run_client(_ASK, None, context.timeout)[1]
    return answer
