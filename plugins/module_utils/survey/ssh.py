"""Finds the TCP ports on which this host accepts SSH connections, now and after the next boot."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..process import processes_of, search_path
from .context import Context
from .files import text_of
from .network import ESTABLISHED, LISTENING, non_loopback_sockets

_SERVERS = ("sshd", "dropbear")
_UNITS = ("ssh.service", "sshd.service", "ssh.socket", "sshd.socket")
_OPTION_FILES = ("/etc/default/ssh", "/etc/sysconfig/sshd")
_MAY_NAME_A_PORT = re.compile(
    r"(?mi)^[ \t\"]*(port|listenaddress|include(?! /etc/ssh/sshd_config\.d/\*\.conf$))"
)
_PORT_OPTION = re.compile(
    r"""(?i)[\s"'=](?:-[46Deq]*p\s*|-o\s*["']?(?:Port[=\s]|ListenAddress[=\s]\S+:))(\d+)"""
)


def ports(context: Context) -> set[int]:
    return _in_use() | _configured(context)


def _in_use() -> set[int]:
    """Return the ports on which an SSH server listens, and the port of the connection that started this module.

    Including the port of Ansible's own connection covers an SSH server whose program name debuglab does not know.
    """
    # Ignore loopback sockets, such as forwarded ports, because debuglab's firewall rules never block loopback.
    sockets = non_loopback_sockets()
    listening = {port for state, port, __ in sockets if state == LISTENING}
    server_files, ancestor_files = _open_files(processes_of(*_SERVERS)), _open_files(_ancestors())
    return {
        port
        for state, port, name in sockets
        if port in listening and (name in server_files or (name in ancestor_files and state == ESTABLISHED))
    }


def _ancestors() -> Iterator[Path]:
    pid = os.getppid()
    with contextlib.suppress(OSError):
        while pid > 1:
            yield Path("/proc", str(pid))
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _open_files(processes: Iterable[Path]) -> set[str]:
    names = set()
    for process in processes:
        for descriptor in process.glob("fd/*"):
            with contextlib.suppress(OSError):
                names.add(str(descriptor.readlink()))
    return names


def _configured(context: Context) -> set[int]:
    """Return the ports in sshd's configuration, in its command-line options and in its systemd socket units.

    `sshd -T` parses the configuration, so that every Include is followed.
    """
    found = []
    main = Path("/etc/ssh/sshd_config")
    texts = map(text_of, [main, *main.parent.glob("sshd_config.d/*.conf")])
    may_differ = not main.exists() or any(map(_MAY_NAME_A_PORT.search, texts))
    if may_differ and shutil.which("sshd", path=search_path()):
        found += re.findall(r"(?m)^(?:port |listenaddress \S+:)(\d+)", context.run("sshd", "-T").output)
    options = "\n".join(text_of(Path(file)) for file in _OPTION_FILES)
    if Path("/run/systemd/system").is_dir():
        units = context.run("systemctl", "show", "--property=ExecStart,Environment,Listen", *_UNITS).output
        found += re.findall(r"(?m)^Listen=(?:\S*:)?(\d+) \(Stream\)", units)
        options += f"\n{units}"
    return set(map(int, found + _PORT_OPTION.findall(re.sub(r"(?m)^\s*#.*", "", options))))
