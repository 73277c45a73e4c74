"""The GPUs as the PCI bus and nvidia-smi show them."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any

from ..process import search_path
from .context import Context
from .origins import Origins
from .processes import Processes
from .system import OPERATORS_DRIVER

_NVIDIA = "0x10de"
_MOST_XIDS = 2000
_GPU_ERROR = re.compile(
    r"(?m)^.*(?:NVRM: Xid \(.*?\): \d+|SXid \(.*?\): \d+, Fatal|NVRM: GPU \S+ GPU has fallen off the bus)"
)
# Every CUDA process has this open, and so has every monitor; the persistence daemon and the X server don't.
# Only a process with a CUDA context has it mapped (measured with driver 580).
_COMPUTE_DEVICE = "/dev/nvidia-uvm"


def pci_devices(context: Context) -> list[dict[str, Any]]:
    return [
        {
            "bus_id": device.name,
            "device": (device / "device").read_text().strip(),
            "class": (device / "class").read_text().strip(),
            "driver": (device / "driver").readlink().name if (device / "driver").is_symlink() else None,
        }
        for device in sorted(Path("/sys/bus/pci/devices").glob("*"))
        if (device / "vendor").read_text().strip() == _NVIDIA
    ]


def nvidia_smi(context: Context) -> dict[str, Any]:
    path = shutil.which("nvidia-smi", path=search_path())
    command = [path]
    if path is None and (OPERATORS_DRIVER / "usr/bin/nvidia-smi").exists():
        if os.geteuid() != 0:
            raise PermissionError("only root can run the GPU Operator's nvidia-smi")
        path, command = (
            f"{OPERATORS_DRIVER}/usr/bin/nvidia-smi",
            ["chroot", str(OPERATORS_DRIVER), "nvidia-smi"],
        )
    if path is None:
        return {"path": None, "holders": _holders()}
    # Before nvidia-smi, or a job that began in between would pass for a holder that has none.
    holders = None if "activity" in context.options.get("skip", ()) else _holders()
    rc, output = context.run(*map(str, command), "-q", "-x")
    return {
        "path": path,
        "rc": rc,
        "output": output,
        "timeout": context.timeout,
        "holders": holders if rc == 0 else _holders(),
        "processes": _describe({int(pid) for pid in re.findall(r"<pid>(\d+)</pid>", output)}),
    }


def kernel_log(context: Context) -> dict[str, Any]:
    # Only up to the code: what follows names users' programs.
    xids = _GPU_ERROR.findall(context.output("dmesg"))
    return {"xids": xids[-_MOST_XIDS:], "now": time.monotonic()}


def _describe(pids: set[int]) -> list[dict[str, Any]]:
    if not pids:
        return []
    processes = Processes()
    origins = Origins(processes)
    # The survey's own call of cuInit has the device open for a moment.
    others = (pids & processes.by_pid.keys()) - processes.ours()
    return [
        {**origins.describe(process), "has_context": f" {_COMPUTE_DEVICE}\n" in process.text("maps")}
        for process in map(processes.by_pid.__getitem__, sorted(others))
    ]


def _holders() -> list[dict[str, Any]] | None:
    """Who has the GPUs open, found without the driver's help. Only root can see them all."""
    if not Path(_COMPUTE_DEVICE).exists():
        return []
    if os.geteuid() != 0:
        return None
    return _describe({int(entry.name) for entry in Path("/proc").glob("[0-9]*") if _holds(entry)})


def _holds(process: Path) -> bool:
    # Without pathlib, which would take most of the time on a host with many open files.
    with contextlib.suppress(OSError), os.scandir(process / "fd") as descriptors:
        for descriptor in descriptors:
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(descriptor.path) == _COMPUTE_DEVICE:  # noqa: PTH115
                    return True
    return False
