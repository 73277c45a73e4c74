"""Reads the host's processes from /proc."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TICKS = os.sysconf("SC_CLK_TCK")
_NAME_BYTES = 15


class Process(NamedTuple):
    pid: int
    parent: int
    uid: int
    name: str
    arguments: tuple[str, ...]  # the arguments are never sent to the controller
    state: str
    own_cpu_seconds: float
    cpu_seconds: float  # includes the CPU time of its finished children
    age_seconds: float
    started: int  # the start time, in clock ticks since boot

    @property
    def title(self) -> str:
        return " ".join(self.arguments)

    @property
    def full_name(self) -> str:
        """Return the process name without the Linux kernel's limit of 15 bytes.

        The full name comes from the executable file, so a script's name stays truncated.
        """
        if len(self.name.encode()) == _NAME_BYTES:
            program = self.link("exe").removesuffix(" (deleted)").rpartition("/")[2]
            return program if program.startswith(self.name) else self.name
        return self.name

    def text(self, entry: str) -> str:
        """Return the text of /proc/PID/`entry`, or "" if the process has exited or access is denied."""
        with contextlib.suppress(OSError):
            return Path(f"/proc/{self.pid}/{entry}").read_text(errors="replace")
        return ""

    def link(self, entry: str) -> str:
        with contextlib.suppress(OSError):
            return str(Path(f"/proc/{self.pid}/{entry}").readlink())
        return ""


def read_process(pid: int, uptime: float) -> Process | None:
    folder = Path("/proc", str(pid))
    try:
        head, __, tail = (folder / "stat").read_text(errors="replace").rpartition(")")
        command = (folder / "cmdline").read_text(errors="replace")
        # Read the uid from `status`, because root owns the /proc folder of a process that is not dumpable.
        uid = int(re.findall(r"(?m)^Uid:\s+(\d+)", (folder / "status").read_text(errors="replace"))[0])
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    # Skip kernel threads and zombie processes, which have no command line.
    if not command:
        return None
    fields = tail.split()
    own, children = (sum(map(int, part)) / TICKS for part in (fields[11:13], fields[13:15]))
    return Process(
        pid=pid,
        parent=int(fields[1]),
        uid=uid,
        name=head.partition("(")[2],
        arguments=tuple(command.rstrip("\0").split("\0")),
        state=fields[0],
        own_cpu_seconds=own,
        cpu_seconds=own + children,
        age_seconds=uptime - int(fields[19]) / TICKS,
        started=int(fields[19]),
    )


class Processes:
    def __init__(self) -> None:
        self.uptime = float(Path("/proc/uptime").read_text().split()[0])
        found = (read_process(int(entry.name), self.uptime) for entry in Path("/proc").glob("[0-9]*"))
        self.by_pid = {process.pid: process for process in found if process}
        self.children: dict[int, list[Process]] = {}
        for process in self.by_pid.values():
            self.children.setdefault(process.parent, []).append(process)

    def below(self, pid: int) -> Iterator[Process]:
        for child in self.children.get(pid, ()):
            yield child
            yield from self.below(child.pid)

    def above(self, pid: int) -> Iterator[Process]:
        while process := self.by_pid.get(pid):
            yield process
            pid = process.parent

    def own_pids(self) -> set[int]:
        """Return the pids of this process, its descendants, and its ancestors, which include Ansible's login."""
        return {process.pid for process in (*self.above(os.getpid()), *self.below(os.getpid()))}


def all_processes() -> Processes:
    """Return all processes. Raise PermissionError if other users' processes are hidden from this account."""
    if not os.access("/proc/1/stat", os.R_OK):
        raise PermissionError("other users' processes are hidden from this account")
    return Processes()
