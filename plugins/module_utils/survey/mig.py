"""Reads the profiles and UUIDs of MIG instances, which `nvidia-smi -q -x` does not show."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .context import Context
from .kernel import runs


def has_instances() -> bool:
    """Return True if the host has a MIG instance.

    This reads /proc, so that a host without instances needs no extra calls of nvidia-smi.
    """
    return any(Path("/proc/driver/nvidia/capabilities").glob("gpu*/mig/gi*"))


def instances(context: Context) -> dict[str, str]:
    if not has_instances():
        return {}
    return {
        "listing": context.output("nvidia-smi", "-L"),
        "instances": context.run("nvidia-smi", "mig", "-lgi").output,
    }


def offers(context: Context) -> dict[str, Any]:
    return {
        "profiles": context.run("nvidia-smi", "mig", "-lgip").output,
        "placements": context.run("nvidia-smi", "mig", "-lgipp").output,
        "manager_runs": bool(runs("nvidia-mig-manager")),
    }
