"""Where a process comes from: its container or pod, and its Slurm job."""

from __future__ import annotations

import contextlib
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from ..ownership import user_name
from ..process import run
from .processes import Process, Processes

SLURM_STEP = re.compile(r"slurmstepd: \[\d")
_SLURM_CGROUP = re.compile(r"slurm.*/step_")
_CONTAINER_ID = re.compile(r"[0-9a-f]{64}")
# The kubelet keeps a link there for each container, whatever the runtime: POD_NAMESPACE_CONTAINER-ID.log.
_POD_LOGS = Path("/var/log/containers")
# Short, so that a Docker that hangs costs the names and not the whole probe.
_DOCKER_SECONDS = 3


def own_gpu_dev(process: Process) -> int | None:
    """A container that was given a GPU has a /dev of its own, with the driver in it. This tells which."""
    dev = Path(f"/proc/{process.pid}/root/dev")
    with contextlib.suppress(OSError):
        if (found := dev.stat().st_dev) != Path("/dev").stat().st_dev and os.path.lexists(dev / "nvidiactl"):
            return found
    return None


class Origins:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes

    def describe(self, process: Process) -> dict[str, Any]:
        """All that the controller is told of a process."""
        return {
            "pid": process.pid,
            "name": process.whole_name,
            "user": user_name(process.uid),
            "started": process.started,
            "in_slurm_job": process.pid in self._in_slurm_jobs,
            "container": self._container(process),
        }

    def slurm_jobs(self) -> dict[str, Any]:
        members = [self._processes.by_pid[pid] for pid in self._in_slurm_jobs]
        return {
            # Slurm's own part of each job runs as root.
            "users": sorted({user_name(process.uid) for process in members if process.uid}),
            "first_started": min((process.started for process in members), default=None),
        }

    @cached_property
    def _in_slurm_jobs(self) -> set[int]:
        everyone = self._processes.by_pid.values()
        if not (steps := [process for process in everyone if SLURM_STEP.match(process.title)]):
            return set()
        # A daemon that a job started, and a login that it adopted, are not below its step.
        adopted = [process for process in everyone if _SLURM_CGROUP.search(process.text("cgroup"))]
        below = [process for step in steps for process in self._processes.below(step.pid)]
        return {process.pid for process in (*steps, *below, *adopted)}

    def _container(self, process: Process) -> dict[str, Any] | None:
        mounts = process.link("ns/mnt")
        if mounts in ("", str(Path("/proc/self/ns/mnt").readlink())):
            return None
        cgroup = process.text("cgroup")
        container_id = "".join(_CONTAINER_ID.findall(cgroup)[-1:])
        if is_pod := "kubepods" in cgroup:
            names = _pod_names(container_id)
        elif container_id and "docker" in cgroup:
            names = self._docker_names.get(container_id, [])
        else:
            names = self._podman_names(process)
        # A service can have mounts of its own too.
        if not (container_id or names or own_gpu_dev(process)):
            return None
        return {"names": names, "is_pod": is_pod, "started": self._first_started.get(mounts, process.started)}

    @cached_property
    def _first_started(self) -> dict[str, int]:
        """By mount namespace."""
        latest_first = sorted(self._processes.by_pid.values(), key=lambda process: -process.started)
        return {process.link("ns/mnt"): process.started for process in latest_first}

    @cached_property
    def _docker_names(self) -> dict[str, list[str]]:
        listing = run(
            ["docker", "ps", "--no-trunc", "--format", "{{.ID}} {{.Names}}"], _DOCKER_SECONDS
        ).output
        return {id: names.split(",") for id, names in re.findall(r"(?m)^([0-9a-f]{64}) (\S+)", listing)}

    def _podman_names(self, process: Process) -> list[str]:
        """Podman starts a conmon for each container and tells it the name. That holds for any user's."""
        for parent in self._processes.above(process.parent):
            if parent.name == "conmon":
                return [name for flag, name in zip(parent.arguments, parent.arguments[1:]) if flag == "-n"][
                    :1
                ]
        return []


def _pod_names(container_id: str) -> list[str]:
    """The pod's name and the container's."""
    ending = f"-{container_id}.log"
    return [
        name for log in _POD_LOGS.glob(f"*_*_*{ending}") for name in log.name[: -len(ending)].split("_")[::2]
    ]
