"""Inspects the container engines, the NVIDIA Container Toolkit and its CDI specs.

The engines' settings never leave the host.
"""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from .. import process, records, state
from ..containers import cdi, containerd, docker
from ..containers.engines import UnusableConfig
from .context import Context
from .files import text_of

_PROGRAMS = ("nvidia-ctk", "nvidia-container-runtime", "nvidia-container-runtime-hook")


def _which(program: str) -> str | None:
    return shutil.which(program, path=process.search_path())


def toolkit(context: Context) -> dict[str, Any]:
    settings = text_of(Path("/etc/nvidia-container-toolkit/nvidia-cdi-refresh.env"))
    return {
        "programs": [name for name in _PROGRAMS if _which(name)],
        "specs": cdi.specs(),
        "refresh_omits_gids": bool(re.search(r"(?m)^\w+_FEATURE_FLAGS=.*no-additional-gids", settings)),
    }


def docker_state(context: Context) -> dict[str, Any]:
    if not _which("dockerd"):
        return {"installed": False}
    try:
        entry = docker.settings_in(text_of(docker.FILE)).get("runtimes", {}).get("nvidia")
    except UnusableConfig as reason:
        return {"installed": True, "fault": str(reason)}
    found: dict[str, Any] = {"installed": True, "configured": entry is not None}
    if isinstance(entry, dict) and "path" in entry and not _which(str(entry["path"])):
        found["lacks_program"] = True
    if docker.daemon():
        names = context.output(
            *docker.command("info", "--format", "{{range $n, $_ := .Runtimes}}{{$n}} {{end}}")
        )
        found["loaded"] = "nvidia" in names.split()
    return found


def containerd_state(context: Context) -> dict[str, Any]:
    if not _which("containerd"):
        return {"installed": False}
    try:
        settings = containerd.in_effect()
        programs = [
            v.strip("\"'") for __, key, v in containerd.runtime(settings, "nvidia") if key == "BinaryName"
        ]
        if not programs:
            containerd.require_usable(text_of(containerd.FILE), settings)
    except UnusableConfig as reason:
        return {"installed": True, "fault": str(reason)}
    found = {"installed": True, "configured": bool(programs), "lacks_program": not all(map(_which, programs))}
    # containerd can't report which configuration it has loaded. So debuglab recorded which containerd process ran
    # before the change. If that process still runs, it has not loaded the change.
    before = (state.read_record(Path(records.CONTAINERS.path)) or {}).get("containerd", {}).get("daemon")
    if before and before == containerd.daemon():
        found.update(loaded=False, may_restart=containerd.restart_keeps_containers())
    return found


def podman_state(context: Context) -> dict[str, Any]:
    if not _which("podman"):
        return {"installed": False}
    return {"installed": True, "version": context.output("podman", "--version")}
