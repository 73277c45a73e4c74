"""Reads the host's sockets from /proc.

/proc also lists the processes of containers, which may be in another network namespace.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from .files import text_of

LISTENING, ESTABLISHED = "0A", "01"
# This matches 127.0.0.0/8 and ::1 in the notation of /proc/net/tcp.
_LOOPBACK = re.compile(r"(0{16}FFFF0000)?[0-9A-F]{6}7F|0{24}01000000")


class Socket(NamedTuple):
    state: str
    port: int
    name: str  # the socket's name as a link in /proc/PID/fd shows it


def non_loopback_sockets() -> list[Socket]:
    """Return the TCP sockets whose local address is not a loopback address."""
    return [
        Socket(state, int(local.rpartition(":")[2], 16), f"socket:[{inode}]")
        for table in ("tcp", "tcp6")
        for __, local, __, state, *_counters, inode in (
            line.split()[:10] for line in text_of(Path("/proc/net", table)).splitlines()[1:]
        )
        if not _LOOPBACK.fullmatch(local.partition(":")[0])
    ]


def shares_network(process: Path) -> bool:
    # Compare the inode of net/dev, which differs between network namespaces and which every user can see. Only the
    # owner of a process can read its ns/net link.
    try:
        return (process / "net/dev").stat().st_ino == Path("/proc/net/dev").stat().st_ino
    except FileNotFoundError:  # the process has exited
        return False
