"""Describe debuglab's rules in a host's firewall as inventory variables."""

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.linux.systems import find_platform
from . import windows
from .linux_evidence import PacketFilter


def on_linux(desired: Desired, host: Host, found: Variables) -> Variables:
    if not (host.system.privileged and find_platform(host) and (rules := host.read(PacketFilter).own_rules)):
        return {}
    return {
        "debug_firewall_managed": True,
        "debug_firewall_clients": [str(source) for rule in rules for source in rule.sources],
        "debug_firewall_ports": sorted({port for rule in rules for port in rule.ports}),
    }


def on_windows(desired: Desired, host: Host, found: Variables) -> Variables:
    clients = sorted({str(network) for rule in windows.own_rules(host) for network in rule.networks})
    return {"debug_firewall_managed": True, "debug_firewall_clients": clients} if clients else {}
