"""Check the permissions that an ordinary user needs to debug and profile on Windows."""

from ...platform.windows.checks import check_restored, check_settings
from . import windows

check_settings(
    "access.debugger_interface",
    "debug_access",
    windows.debugger_interface,
    "Compute Sanitizer, GPU core dumps and cuda-gdb in WSL need the driver's debugger interface.",
)
check_settings(
    "access.counters",
    "debug_access",
    windows.counters,
    "By default the driver allows only administrators to read the GPU's performance counters. For a "
    "user who is not an administrator, Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
check_restored("access.restored", "debug_access", windows.wanted)
