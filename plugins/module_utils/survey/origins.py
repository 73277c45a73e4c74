"""Finds the container, Kubernetes pod and Slurm job that a process belongs to."""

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
# The kubelet keeps a link named POD_NAMESPACE_CONTAINER-ID.log here for each container, with every runtime.
_POD_LOGS = Path("/var/log/containers")
# The time limit is short, so that if Docker hangs, only the container names are missing from the result.
_DOCKER_SECONDS = 3


def container_dev_id(process: Process) -> int | None:
    """Return the device id of the process's /dev if the process is in a container with a GPU, or None.

    A container with a GPU has its own /dev that contains nvidiactl, so the id identifies the container.
    """
    dev = Path(f"/proc/{process.pid}/root/dev")
    with contextlib.suppress(OSError):
        if (found := dev.stat().st_dev) != Path("/dev").stat().st_dev and os.path.lexists(dev / "nvidiactl"):
            return found
    return None


class Origins:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes

    def describe(self, process: Process) -> dict[str, Any]:
        """Return the facts about a process that are sent to the controller. No other facts leave the host."""
        return {
            "pid": process.pid,
            "name": process.full_name,
            "user": user_name(process.uid),
            "started": process.started,
            "in_slurm_job": process.pid in self._in_slurm_jobs,
            "container": self._container(process),
        }

    def slurm_jobs(self) -> dict[str, Any]:
        members = [self._processes.by_pid[pid] for pid in self._in_slurm_jobs]
        return {
            # Leave out root, because Slurm's own processes in each job run as root.
            "users": sorted({user_name(process.uid) for process in members if process.uid}),
            "first_started": min((process.started for process in members), default=None),
        }

    @cached_property
    def _in_slurm_jobs(self) -> set[int]:
        everyone = self._processes.by_pid.values()
        if not (steps := [process for process in everyone if SLURM_STEP.match(process.title)]):
            return set()
        # Also search by cgroup. A job's daemons, and SSH logins that Slurm added to the job, are not children of
        # slurmstepd.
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
        # A separate mount namespace does not prove a container, because a systemd service can have one too.
        if not (container_id or names or container_dev_id(process)):
            return None
        return {"names": names, "is_pod": is_pod, "started": self._first_started.get(mounts, process.started)}

    @cached_property
    def _first_started(self) -> dict[str, int]:
        """Return the start time of the oldest process in each mount namespace."""
        latest_first = sorted(self._processes.by_pid.values(), key=lambda process: -process.started)
        return {process.link("ns/mnt"): process.started for process in latest_first}

    @cached_property
    def _docker_names(self) -> dict[str, list[str]]:
        listing = run(
            ["docker", "ps", "--no-trunc", "--format", "{{.ID}} {{.Names}}"], _DOCKER_SECONDS
        ).output
        return {id: names.split(",") for id, names in re.findall(r"(?m)^([0-9a-f]{64}) (\S+)", listing)}

    def _podman_names(self, process: Process) -> list[str]:
        """Return the name of the process's Podman container, from the arguments of its conmon ancestor.

        Podman starts one conmon for each container, so this works for the containers of every user.
        """
        for parent in self._processes.above(process.parent):
            if parent.name == "conmon":
                return [name for flag, name in zip(parent.arguments, parent.arguments[1:]) if flag == "-n"][
                    :1
                ]
        return []


def _pod_names(container_id: str) -> list[str]:
    """Return the name of the pod and the name of the container."""
    ending = f"-{container_id}.log"
    return [
        name for log in _POD_LOGS.glob(f"*_*_*{ending}") for name in log.name[: -len(ending)].split("_")[::2]
    ]
