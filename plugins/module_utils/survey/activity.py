"""Finds the work that a reboot would interrupt: long jobs, containers, and systemd's shutdown inhibitor locks."""

from __future__ import annotations

import json
import pwd
import re
import time
from pathlib import Path
from typing import Any

from .context import Context
from .origins import SLURM_STEP, Origins, container_dev_id
from .processes import TICKS, Process, Processes, all_processes, read_process
from .sessions import has_logind, ssh_sessions

_FIRST_HUMAN_UID, _NOBODY = 1000, 65534
_MULTIPLEXER = re.compile(r"tmux.*|screen|zellij|mosh-server", re.IGNORECASE)
_SCHEDULER_AGENTS = ("slurmd", "kubelet")
# These programs run all the time, even on an idle host, so they do not count as work.
_BACKGROUND = re.compile(
    r"(ssh|gpg)-agent|dirmngr|dbus-.*|systemd.*|\(sd-pam\)|pipewire.*|wireplumber|pulseaudio|Xorg|Xwayland"
    r"|gnome-.*|gsd-.*|gvfs.*|tracker-.*|kwin.*|plasmashell|nv-.*|nvidia-.*|kubelet|containerd|dockerd"
)
_BOOTING = ("initializing", "starting")
_SAMPLE_SECONDS = 0.25


def _inhibitors(context: Context, processes: Processes, origins: Origins) -> list[dict[str, Any]]:
    if not has_logind():
        return []
    manager = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
    (locks,) = json.loads(context.output("busctl", "--json=short", "call", *manager, "ListInhibitors"))[
        "data"
    ]
    by_pid = processes.by_pid
    return [
        {
            "who": who,
            "why": why,
            "process": origins.describe(by_pid[pid]) if pid in by_pid else None,
        }
        for what, who, why, mode, __, pid in locks
        if "shutdown" in what.split(":") and mode.startswith("block")
    ]


def _is_booting(context: Context) -> bool:
    has_systemd = Path("/run/systemd/system").is_dir()
    return has_systemd and context.run("systemctl", "is-system-running").output.strip() in _BOOTING


def _is_person(uid: int) -> bool:
    if uid < _FIRST_HUMAN_UID or uid == _NOBODY:
        return False
    try:
        return not pwd.getpwuid(uid).pw_shell.endswith(("nologin", "false"))
    except KeyError:
        return True


def _computing(processes: Processes, candidates: list[Process]) -> list[Process]:
    """Return the processes that are doing work.

    A human user's process counts if it uses the CPU at all. A system process counts only if its CPU use has been high
    since it started.
    """

    def is_heavy(seconds: float, process: Process, share: float) -> bool:
        return seconds >= max(2, share * process.age_seconds)

    suspects = [p for p in candidates if _is_person(p.uid) or is_heavy(p.own_cpu_seconds, p, 0.5)]
    if suspects:
        time.sleep(_SAMPLE_SECONDS)
    found = []
    for before in suspects:
        if now := read_process(before.pid, processes.uptime):
            is_running = now.cpu_seconds - before.cpu_seconds > 1.5 / TICKS
            is_runnable_or_in_io = {before.state, now.state} <= {"R", "D"}
            if is_running or is_runnable_or_in_io or is_heavy(now.cpu_seconds, now, 0.1):
                found.append(now)
    return found


def _gpu_containers(
    processes: Processes, origins: Origins, candidates: list[Process]
) -> list[dict[str, Any]]:
    """Describe the oldest process of each container that has a GPU, with the names of all processes in it."""
    by_dev: dict[int, list[Process]] = {}
    for process in candidates if Path("/dev/nvidiactl").exists() else ():
        if dev := container_dev_id(process):
            by_dev.setdefault(dev, []).append(process)
    return [
        {
            **origins.describe(min(members, key=lambda process: process.started)),
            "parents": sorted({p.full_name for p in members if p.pid in processes.children}),
            "childless": sorted({p.full_name for p in members if p.pid not in processes.children}),
        }
        for members in by_dev.values()
    ]


def activity(context: Context) -> dict[str, Any]:
    processes = all_processes()
    origins = Origins(processes)
    ignored = processes.own_pids()
    for session in ssh_sessions(processes):
        # Skip processes in SSH sessions. They are either Ansible's, or belong to a login that is reported separately.
        ignored |= {session.pid, *(process.pid for process in processes.below(session.pid))}
    others = [process for process in processes.by_pid.values() if process.pid not in ignored]
    kept_open = [p for p in others if _MULTIPLEXER.fullmatch(p.name) or SLURM_STEP.match(p.title)]
    rest = [p for p in others if p not in kept_open and not _BACKGROUND.fullmatch(p.name)]
    return {
        "work": [origins.describe(process) for process in (*kept_open, *_computing(processes, rest))],
        "gpu_containers": _gpu_containers(processes, origins, others),
        "inhibitors": _inhibitors(context, processes, origins),
        "slurm_jobs": origins.slurm_jobs(),
        "scheduler_agents": sorted({p.name for p in others if p.name in _SCHEDULER_AGENTS}),
        "is_booting": _is_booting(context),
    }
