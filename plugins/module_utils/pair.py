"""Tests a debug target from a client machine: its ports, the SSH login, cuda-gdbserver, and any proxy between."""

from __future__ import annotations

import os
import re
import secrets
import shlex
import socket
import subprocess
import urllib.request
from collections.abc import Mapping, Sequence
from typing import Any

from . import process
from .proof.mi import DebuggerGone, Lines

# This script listens on the debugger's port for the test. A real cuda-gdbserver would let any client run code.
_LISTENER = """
import select, socket, sys
both = socket.has_dualstack_ipv6()
server = socket.create_server(
    ("", int(sys.argv[1])), family=socket.AF_INET6 if both else socket.AF_INET, dualstack_ipv6=both
)
print("listening", flush=True)
if server in select.select([server, sys.stdin], [], [], 60)[0]:
    server.accept()[0].sendall(sys.argv[2].encode())
"""


def try_connect(address: str, port: int, seconds: float, greets: bool = False) -> dict[str, Any]:
    """Try to connect to a TCP port. In the result, `error` is empty if the connection succeeded."""
    try:
        with socket.create_connection((address, port), seconds) as connection:
            return {"error": "", "greeting": connection.recv(200).decode(errors="replace") if greets else ""}
    except socket.timeout:
        return {"error": f"no answer in {seconds:g} s"}
    except (OSError, UnicodeError) as error:
        return {"error": getattr(error, "strerror", None) or str(error)}


def connect_with_listener(ssh: Sequence[str], address: str, port: int, seconds: float) -> dict[str, Any]:
    """Start a temporary listener on the target over SSH, and try to connect to its port.

    The listener is needed because nothing listens on cuda-gdbserver's port between debug sessions.
    """
    word = secrets.token_hex(8)
    command = shlex.join(["python3", "-c", _LISTENER, str(port), word])
    listener = process.start([*ssh, command], stdin=subprocess.PIPE)
    lines = Lines(listener, 2 * seconds)
    try:
        while lines.next() != "listening":
            pass
        answer = try_connect(address, port, seconds, greets=True)
        return {"error": answer["error"] or ("" if answer["greeting"] == word else "something else answers")}
    except (DebuggerGone, TimeoutError):
        return {"untried": lines.seen[-1] if lines.seen else "the listener did not start"}
    finally:
        process.end(listener)


def proxy_for(address: str) -> str:
    """Return the name of the proxy environment variable that applies to the address, or "".

    The variable's value is never returned, because it may contain a password.
    """
    if urllib.request.proxy_bypass(address):
        return ""
    names = (name for name, value in sorted(os.environ.items()) if value)
    return next((name for name in names if name.lower() in ("all_proxy", "http_proxy", "https_proxy")), "")


def tunnel_to(address: str, seconds: float) -> str:
    """Return the name of the VPN interface through which the address is routed, or "" if no VPN is used."""
    try:
        numeric = str(socket.getaddrinfo(address, None)[0][4][0])
    except (OSError, UnicodeError):
        return ""
    found = re.search(
        r"\bdev ((?:tun|tap|wg|ppp|tailscale)\S*)",
        process.run(["ip", "route", "get", numeric], seconds).output,
    )
    return found[1] if found else ""


def observe(options: Mapping[str, Any]) -> dict[str, Any]:
    address, port, ssh, seconds = options["address"], options["port"], options["ssh"], options["timeout"]
    seen: dict[str, Any] = {"proxy": proxy_for(address), "tunnel": tunnel_to(address, seconds)}
    if not ssh:
        return {**seen, "port": try_connect(address, port, seconds)}
    # Ask ssh for its configuration, which may give the target another address or use a jump host.
    ssh_config = process.run([ssh[0], "-G", *ssh[1:]], seconds).output
    settings = dict(line.partition(" ")[::2] for line in ssh_config.splitlines())
    address, ssh_port = settings.get("hostname", address), int(settings.get("port", 22))
    rc, output = process.run(
        [*ssh, "echo logged in; exec " + shlex.join([options["server"], "--version"])], 2 * seconds
    )
    logged_in = "logged in" in output
    seen |= {"ssh_port": ssh_port, "logged_in": logged_in, "server": {"rc": rc, "output": output[-600:]}}
    is_indirect = "proxyjump" in settings or "proxycommand" in settings
    seen["ssh"] = {"error": ""} if logged_in or is_indirect else try_connect(address, ssh_port, seconds)
    if port and logged_in:
        seen["port"] = connect_with_listener(ssh, address, port, seconds)
    return seen
