"""Identifies the operating system and the current user, and reads the saved results of debugger tests (proofs)."""

from __future__ import annotations

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

from .. import process, state
from ..checksums import digest
from ..ownership import user_name
from .context import Context

_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/run/systemd/container")
OPERATORS_DRIVER = Path("/run/nvidia/driver")


def _has_operators_driver() -> bool:
    return (
        Path("/run/nvidia/nvidia-driver.pid").exists() or (OPERATORS_DRIVER / "usr/bin/nvidia-smi").exists()
    )


def has_gpu_operator() -> bool:
    """Return True if the driver runs in a container of NVIDIA's GPU Operator.

    While the driver's container restarts, only the folder /run/nvidia/validations shows that the GPU Operator is in
    use.
    """
    if _has_operators_driver():
        return True
    return Path("/run/nvidia/validations").is_dir() and not shutil.which(
        "nvidia-smi", path=process.search_path()
    )


def identity(context: Context) -> dict[str, Any]:
    pairs = (line.partition("=") for line in Path("/etc/os-release").read_text().splitlines())
    release = {key: value.strip("\"'") for key, __, value in pairs}
    kernel = os.uname()
    return {
        "hostname": kernel.nodename,
        "distribution": release.get("ID", "linux"),
        "like": release.get("ID_LIKE", "").split(),
        "version": release.get("VERSION_ID", ""),
        "codename": release.get("VERSION_CODENAME", ""),
        "machine": kernel.machine,
        "kernel": kernel.release,
        "glibc": _glibc(),
        "environment": environment_kind(),
        "has_gpu_operator": has_gpu_operator(),
        "has_operators_driver": _has_operators_driver(),
        "boot_id": state.boot_id(),
        "machine_id": _machine_id(),
        "user": user_name(os.geteuid()),
        "privileged": os.geteuid() == 0,
    }


def _machine_id() -> str:
    """Return a hash of /etc/machine-id, because systemd's manual says to keep the id itself private."""
    with contextlib.suppress(OSError):
        if own := Path("/etc/machine-id").read_text().strip():
            return digest(f"debuglab {own}")[:12]
    return ""


def _glibc() -> str:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        return ""


def environment_kind() -> str:
    if "microsoft" in os.uname().release.lower():
        return "wsl"
    if Path("/etc/nv_tegra_release").exists():
        return "jetson"
    in_container = "KUBERNETES_SERVICE_HOST" in os.environ or any(map(os.path.exists, _CONTAINER_MARKS))
    return "container" if in_container else "machine"


def proofs(context: Context) -> list[dict[str, Any]]:
    records = (
        state.read_record(folder / "proof.json")
        for folder in dict.fromkeys((state.SYSTEM_FOLDER, state.own_folder()))
    )
    return [record for record in records if record]
