"""Check on Linux that the debugger's ports are open to the listed clients and closed to all other addresses."""

from ...core.check import (
    ABSENT,
    EVERYTHING,
    LINUX,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    leftovers,
    ok,
    unknown,
)
from ...core.desired import Desired
from ...core.finding import Kind
from ...core.host import Host
from ...platform.linux import unit_order
from ...platform.linux.transaction import recorded_packages
from . import linux, linux_outcome
from .linux_evidence import Listeners, PacketFilter

_FIRST_UNPRIVILEGED_PORT = 1024


def _listed(ports: tuple[int, ...]) -> str:
    return ", ".join(map(str, ports))


@check(
    "firewall.ports",
    kind=Kind.INVENTORY,
    needs="debug_firewall",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="debuglab blocks the ports in debug_firewall_ports for all addresses except the debugging "
    "clients, so the list must not contain the SSH port.",
    remedy="Correct debug_firewall_ports.",
)
def ports(desired: Desired, host: Host) -> Findings:
    expected, wanted = "ports from 1024 to 65535 that sshd does not use", linux.ports(desired)
    taken = host.read(PacketFilter).ssh_ports if host.system.privileged else frozenset()
    invalid = tuple(
        port for port in wanted if not _FIRST_UNPRIVILEGED_PORT <= port <= 0xFFFF or port in taken
    )
    found = ", ".join(f"{port}, a port of SSH" if port in taken else str(port) for port in invalid)
    yield blocked(expected, found) if invalid else ok(expected, _listed(wanted))


@check(
    "firewall.shut",
    kind=Kind.EXPOSED,
    role="debug_firewall",
    systems=LINUX,
    stops=("debug_firewall",),
    why="cuda-gdbserver listens on every address and asks for no password. Anyone who can connect to "
    "cuda-gdbserver can run code as the user who started cuda-gdbserver.",
)
def shut(desired: Desired, host: Host) -> Findings:
    expected = f"TCP {_listed(linux.ports(desired))} closed to all addresses except the clients"
    faults = linux_outcome.exposure_faults(desired, host)
    if faults and (file := linux.SERVICE.overruled_by(True, host)):
        yield blocked(expected, f"{faults[0]}: {file} keeps our rules from loading", f"Delete {file}.")
    else:
        yield drift_if(faults, expected, "closed")


@check(
    "firewall.rules",
    role="debug_firewall",
    systems=LINUX,
    why="If the host's firewall blocks the debugging client, the debugger can't connect, even though "
    "the host answers ping.",
)
def rules(desired: Desired, host: Host) -> Findings:
    found, clients = host.read(PacketFilter), desired["debug_firewall_clients"]
    expected = f"{', '.join(clients) or 'no client'} allowed by {found.manager}"
    faults = linux_outcome.client_faults(desired, host)
    if faults.repairable:
        yield drift(expected, faults.repairable)
    elif found.manager == "ufw" and not found.ufw_ipv6 and any(":" in client for client in clients):
        yield blocked(expected, "ufw has IPv6 turned off", "Set IPV6=yes in /etc/default/ufw.")
    elif faults.others:
        remedy = (
            "Change the reported firewall rule or policy so that it allows the debugging clients. "
            "debuglab does not override an administrator's blocking rule, and does not change iptables."
        )
        yield blocked(expected, faults.others, remedy)
    elif faults.doubts:
        yield unknown(
            expected,
            faults.doubts,
            "Try to connect from a client. If the client can connect, add a waiver for this check.",
        )
    else:
        yield ok(expected, "the rules allow the clients")


@check(
    "firewall.exposed",
    kind=Kind.EXPOSED,
    systems=LINUX,
    why="cuda-gdbserver listens on every address and asks for no password. Anyone who can connect to "
    "cuda-gdbserver can run code as the user who started cuda-gdbserver.",
    remedy="Add the port to debug_firewall_ports and set debug_firewall_managed: true, or stop cuda-gdbserver.",
)
def exposed(desired: Desired, host: Host) -> Findings:
    listeners, expected = host.read(Listeners), "no debugger that everyone can reach"
    found, managed = (
        listeners.packet_filter,
        linux.ports(desired) if desired.wants("debug_firewall") else (),
    )
    servers = {port: f"{user}'s cuda-gdbserver on port {port}" for port, user in listeners.ports.items()}
    for inner, user in listeners.in_containers.items():
        for port in linux_outcome.published_ports(found, inner) if found else [inner]:
            servers.setdefault(port, f"{user}'s cuda-gdbserver in a container, on port {port}")
    for port, server in sorted(servers.items()):
        if port in managed:
            continue
        if found is None:
            yield unknown(expected, f"{server}, behind rules that could not be read")
            continue
        ranges = list(linux_outcome.other_addresses_allowed(found.tables, found, port))
        # Treat a range of at least a /8 network as "everyone". Rules for listed clients allow far fewer addresses.
        wide = [r for r in ranges if (int(r.last) - int(r.first)) >> (r.first.max_prefixlen - 8)]
        if any(r.is_allowed for r in wide) and (found.routes.own or found.manager == "nftables"):
            yield blocked(expected, f"{server}, with no firewall before it")
        elif wide:
            yield unknown(
                expected, f"{server}, behind {wide[0].deciding_result.by or 'rules that are not ours'}"
            )
        else:
            yield ok(
                expected,
                f"{server} can be reached from {', '.join(map(linux_outcome.range_text, ranges)) or 'this host only'}",
            )


@check(
    "firewall.removed",
    role="debug_firewall",
    systems=LINUX,
    states=ABSENT,
    why="The inventory no longer asks for debug_firewall on this host, but debuglab's firewall rules are still there.",
)
def removed(desired: Desired, host: Host) -> Findings:
    faults = linux_outcome.leftovers(desired, host)
    faults += ["its packages"] if recorded_packages(host, "debug_firewall") is not None else []
    yield leftovers(faults)


unit_order.declare_check("firewall.boot_order", linux.SERVICE, linux.boot_files)
