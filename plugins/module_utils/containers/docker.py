"""NVIDIA's runtime in Docker's daemon.json."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from .. import process
from .engines import RUNTIME, Unusable

FILE = Path("/etc/docker/daemon.json")
_SECONDS = 120


def settings_in(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.lstrip("\ufeff").strip() or "{}")
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or not isinstance(settings.get("runtimes", {}), dict):
        raise Unusable(f"{FILE} is not a JSON object as Docker expects it")
    return settings


def with_runtime(text: str) -> str:
    settings = settings_in(text)
    if "nvidia" in settings.get("runtimes", {}):
        return text
    settings.setdefault("runtimes", {})["nvidia"] = {"path": RUNTIME, "args": []}
    return json.dumps(settings, indent=4) + "\n"


def without_runtime(text: str) -> str:
    settings = settings_in(text)
    if settings.get("default-runtime") == "nvidia":
        raise Unusable(f"{FILE} has nvidia as its default-runtime, so Docker would not start without it")
    runtimes = settings.get("runtimes")
    if runtimes is None or (runtimes and "nvidia" not in runtimes):
        return text
    runtimes.pop("nvidia", None)
    if not runtimes:
        del settings["runtimes"]
    return json.dumps(settings, indent=4) + "\n" if settings else ""


def for_reload(text: str) -> str:
    """At a reload Docker keeps the runtimes that it has unless the file has the key (moby's reload_unix.go)."""
    settings = settings_in(text)
    return text if "runtimes" in settings else json.dumps({**settings, "runtimes": {}}, indent=4) + "\n"


def daemon() -> int | None:
    """The system's own, not a rootless one or one in a container. Asking its socket would start it."""
    with contextlib.suppress(OSError, ValueError):
        pid = int(Path("/var/run/docker.pid").read_text())
        if Path(f"/proc/{pid}/comm").read_bytes() == b"dockerd\n":
            return pid
    return None


def command(*arguments: str) -> list[str]:
    """Root's own context may lead to another machine."""
    return ["docker", "--host", "unix:///var/run/docker.sock", *arguments]


def restart_is_harmless() -> bool:
    """A restart ends the running containers, and starts the stopped ones whose restart policy is `always`."""
    rc, listed = process.run(command("ps", "--all", "--quiet"), _SECONDS)
    if rc != 0 or not listed.split():
        return rc == 0
    fields = "{{.State.Running}} {{.HostConfig.RestartPolicy.Name}}"
    rc, said = process.run(command("inspect", "--format", fields, *listed.split()), _SECONDS)
    return rc == 0 and not {"true", "always"} & set(said.split())
