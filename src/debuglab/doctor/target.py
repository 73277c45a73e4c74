"""Describe the target, which is the machine where the program will be debugged."""

import ctypes
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

_NVML_SECONDS = 2


class TargetGpu(NamedTuple):
    name: str
    number: int  # 86 for compute capability 8.6


@dataclass
class Target:
    name: str = "this machine"
    windows: bool = os.name == "nt"
    remote: bool = False
    gpus: list[TargetGpu] = field(default_factory=list)
    newest_cuda: Version | None = None  # The newest CUDA release that the driver supports.
    # The MSVC versions. Each Visual Studio lists its default first.
    toolsets: list[Version] = field(default_factory=list)
    unknown_reason: str | None = None  # The reason why the host's GPUs are not known.


def this_machine() -> Target:
    """Return this machine as a target.

    NVML is used because it is much faster than nvidia-smi. NVML is called in a thread, because a broken driver can
    hang.
    """
    answer: list[Target] = []
    with suppress(OSError):
        nvml = ctypes.CDLL("nvml.dll" if os.name == "nt" else "libnvidia-ml.so.1")
        thread = threading.Thread(target=lambda: answer.append(_ask(nvml)), daemon=True)
        thread.start()
        thread.join(_NVML_SECONDS)
    return answer[0] if answer else Target()


def _ask(nvml: ctypes.CDLL) -> Target:
    target = Target()
    count, major, minor, cuda = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    device, name = ctypes.c_void_p(), ctypes.create_string_buffer(96)
    with suppress(AttributeError):  # An old driver may lack one of these functions.
        if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
            return target
        for index in range(count.value):
            if not (
                nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device))
                or nvml.nvmlDeviceGetName(device, name, len(name))
                or nvml.nvmlDeviceGetCudaComputeCapability(device, ctypes.byref(major), ctypes.byref(minor))
            ):
                gpu = TargetGpu(name.value.decode(errors="replace"), major.value * 10 + minor.value)
                target.gpus += [] if gpu in target.gpus else [gpu]
        if not nvml.nvmlSystemGetCudaDriverVersion(ctypes.byref(cuda)):
            target.newest_cuda = Version.parse(f"{cuda.value // 1000}.{cuda.value % 1000 // 10}")
    return target
