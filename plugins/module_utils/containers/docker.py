"""Adds NVIDIA's runtime to Docker's daemon.json, and removes it."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import Any

from .. import process
from .engines import RUNTIME, UnusableConfig

FILE = Path("/etc/docker/daemon.json")
_SECONDS = 120


def settings_in(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text.lstrip("\ufeff").strip() or "{}")
    except ValueError:
        settings = None
    if not isinstance(settings, dict) or not isinstance(settings.get("runtimes", {}), dict):
        raise UnusableConfig(f"{FILE} is not a JSON object as Docker expects it")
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
        raise UnusableConfig(
            f"{FILE} has nvidia as its default-runtime, so Docker would not start without it"
        )
    runtimes = settings.get("runtimes")
    if runtimes is None or (runtimes and "nvidia" not in runtimes):
        return text
    runtimes.pop("nvidia", None)
    if not runtimes:
        del settings["runtimes"]
    return json.dumps(settings, indent=4) + "\n" if settings else ""


def for_reload(text: str) -> str:
    """Return the daemon.json text with a `runtimes` key, adding an empty one if needed.

    If the key is missing, Docker keeps its current runtimes at a reload (see moby's reload_unix.go).
    """
    settings = settings_in(text)
    return text if "runtimes" in settings else json.dumps({**settings, "runtimes": {}}, indent=4) + "\n"


def daemon() -> int | None:
    """Return the pid of the system's dockerd, or None if it is not running.

    A rootless dockerd and a dockerd in a container are ignored. This function reads the pid file, because connecting
    to Docker's socket would start the daemon.
    """
    with contextlib.suppress(OSError, ValueError):
        pid = int(Path("/var/run/docker.pid").read_text())
        if Path(f"/proc/{pid}/comm").read_bytes() == b"dockerd\n":
            return pid
    return None


def command(*arguments: str) -> list[str]:
    """Return a docker command that uses the local socket, as root's Docker context may point to another host."""
    return ["docker", "--host", "unix:///var/run/docker.sock", *arguments]


def restart_is_harmless() -> bool:
    """Return True if restarting Docker would neither stop nor start a container.

    A restart stops all running containers, and starts the stopped containers whose restart policy is `always`.
    """
    rc, listed = process.run(command("ps", "--all", "--quiet"), _SECONDS)
    if rc != 0 or not listed.split():
        return rc == 0
    fields = "{{.State.Running}} {{.HostConfig.RestartPolicy.Name}}"
    rc, output = process.run(command("inspect", "--format", fields, *listed.split()), _SECONDS)
    return rc == 0 and not {"true", "always"} & set(output.split())
