"""The container engines, NVIDIA's toolkit for them, and its CDI specs. No engine's settings leave the host."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from .. import process, records, state
from ..containers import cdi, containerd, docker
from ..containers.engines import Unusable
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


def of_docker(context: Context) -> dict[str, Any]:
    if not _which("dockerd"):
        return {"installed": False}
    try:
        entry = docker.settings_in(text_of(docker.FILE)).get("runtimes", {}).get("nvidia")
    except Unusable as reason:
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


def of_containerd(context: Context) -> dict[str, Any]:
    if not _which("containerd"):
        return {"installed": False}
    try:
        settings = containerd.in_effect()
        programs = [
            v.strip("\"'") for __, key, v in containerd.runtime(settings, "nvidia") if key == "BinaryName"
        ]
        if not programs:
            containerd.require_usable(text_of(containerd.FILE), settings)
    except Unusable as reason:
        return {"installed": True, "fault": str(reason)}
    found = {"installed": True, "configured": bool(programs), "lacks_program": not all(map(_which, programs))}
    # containerd does not say what it has loaded, so the start that preceded our change is on record.
    before = (state.read_record(Path(records.CONTAINERS.path)) or {}).get("containerd", {}).get("daemon")
    if before and before == containerd.daemon():
        found.update(loaded=False, may_restart=containerd.restart_spares_containers())
    return found


def of_podman(context: Context) -> dict[str, Any]:
    if not _which("podman"):
        return {"installed": False}
    return {"installed": True, "version": context.output("podman", "--version")}
