"""Finds out which firewall manages the host, and reads the rules that can affect the debugger's ports."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from ..marks import MARK
from ..ownership import user_name
from ..process import processes_of
from . import rulesets, ssh
from .context import Context
from .files import text_of
from .network import LISTENING, non_loopback_sockets, shares_network


def rules(context: Context) -> dict[str, Any]:
    if os.geteuid() != 0:
        raise PermissionError("only root can read the firewall's rules")
    found: dict[str, Any] = {
        "manager": "nftables",
        "has_nft": rulesets.has("nft"),
        "loaded": rulesets.loaded(context),
        "saved": rulesets.saved(context),
        "routes": rulesets.routes(context),
        "ssh_ports": sorted(ssh.ports(context)),
    }
    if rulesets.has("ufw"):
        saved = text_of(Path("/etc/ufw/user.rules")) + text_of(Path("/etc/ufw/user6.rules"))
        saved = re.sub(rf" comment=(?!{MARK.encode().hex()}\b)\w*", "", saved)
        found["ufw"] = re.findall(r"(?m)^### tuple ### (.*)", saved)
        found["ufw_ipv6"] = not re.search(r"(?mi)^IPV6=\W?no", text_of(Path("/etc/default/ufw")))
        if re.search(r"(?mi)^ENABLED=\W?yes", text_of(Path("/etc/ufw/ufw.conf"))):
            found["manager"] = "ufw"
    if rulesets.has("firewall-cmd") and any(map(shares_network, processes_of("firewalld"))):
        found["manager"] = "firewalld"
        found["zones"] = context.output("firewall-cmd", "--list-all-zones")
        found["permanent_zones"] = context.output("firewall-cmd", "--permanent", "--list-all-zones")
        found["default_zone"] = (
            "".join(
                re.findall(r"(?m)^DefaultZone=(\S+)", text_of(Path("/etc/firewalld/firewalld.conf")))[-1:]
            )
            or "public"
        )
        found["saved_zones"] = {
            file.stem: re.sub(r"(?s)<!--.*?-->|<(short|description)>.*?</\1>", "", text_of(file))
            for file in Path("/etc/firewalld/zones").glob("*.xml")
        }
    return found


def listeners(context: Context) -> dict[str, Any]:
    """Return the ports on which cuda-gdbserver listens.

    If cuda-gdbserver listens on any port, also return the firewall rules.
    """
    ports: dict[str, str] = {}
    in_containers: dict[str, str] = {}
    for process in processes_of("cuda-gdbserver"):
        with contextlib.suppress(OSError):
            for port in re.findall(rb"\0[\w.:\[\]]*:(\d+)\0", (process / "cmdline").read_bytes())[:1]:
                # A container runtime can publish a port by listening on it on the host, without any firewall rule.
                is_on_host = shares_network(process) or _listens_on(int(port))
                (ports if is_on_host else in_containers)[port.decode()] = user_name(process.stat().st_uid)
    can_read = (ports or in_containers) and os.geteuid() == 0
    return {"ports": ports, "in_containers": in_containers, "filter": rules(context) if can_read else None}


def _listens_on(port: int) -> bool:
    return any((socket.state, socket.port) == (LISTENING, port) for socket in non_loopback_sockets())
