"""Reads the state of NVIDIA's daemons and of the nvidia-peermem kernel module."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any

from ..process import processes_of
from .context import Context
from .files import config_files, text_of
from .kernel import runs


def services(context: Context) -> dict[str, Any]:
    lists = config_files(f"{root}/modules-load.d" for root in ("/etc", "/run", "/usr/local/lib", "/usr/lib"))
    listed = "\n".join(text_of(file) for file in lists if "debuglab" not in file.name)
    return {
        "running": {name: runs(name) for name in ("nvidia-persistenced", "nvidia-imex", "nv-hostengine")},
        "has_imex_nodes": Path("/etc/nvidia-imex/nodes_config.cfg").exists(),
        "peermem_loaded": Path("/sys/module/nvidia_peermem").exists(),
        "peermem_listed": bool(re.search(r"(?m)^\s*nvidia[-_]peermem\s*$", listed)),
    }


def dcgm(context: Context) -> dict[str, list[str]]:
    """Return the DCGM processes that have loaded DCGM's profiling module, which occupies the performance counters.

    DCGM loads its profiling module only after a client asks for profiling data.
    """
    profiling = []
    for process in processes_of("nv-hostengine", "dcgm-exporter"):
        with contextlib.suppress(OSError):
            if b"/libdcgmmoduleprofiling.so" in (process / "maps").read_bytes():
                profiling.append(f"{text_of(process / 'comm').strip()} (pid {process.name})")
    return {"profiling": profiling}
