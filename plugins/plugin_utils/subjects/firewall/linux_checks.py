"""Linux: the debugger's ports are open to the named clients, and to nobody else."""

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
    why="Everyone but the clients is shut out of these ports, so one of them must never be SSH's.",
    remedy="Correct debug_firewall_ports.",
)
def ports(desired: Desired, host: Host) -> Findings:
    expected, wanted = "ports from 1024 to 65535 that sshd does not use", linux.ports(desired)
    taken = host.read(PacketFilter).ssh_ports if host.system.privileged else frozenset()
    odd = tuple(port for port in wanted if not _FIRST_UNPRIVILEGED_PORT <= port <= 0xFFFF or port in taken)
    found = ", ".join(f"{port}, a port of SSH" if port in taken else str(port) for port in odd)
    yield blocked(expected, found) if odd else ok(expected, _listed(wanted))


@check(
    "firewall.shut",
    kind=Kind.EXPOSED,
    role="debug_firewall",
    systems=LINUX,
    stops=("debug_firewall",),
    why="cuda-gdbserver listens on every address and asks for no password: whoever reaches it runs code as its user.",
)
def shut(desired: Desired, host: Host) -> Findings:
    expected = f"TCP {_listed(linux.ports(desired))} shut to all but the clients"
    faults = linux_outcome.shut_faults(desired, host)
    if faults and (file := linux.SERVICE.overruled_by(True, host)):
        yield blocked(expected, f"{faults[0]}: {file} keeps our rules from loading", f"Delete {file}.")
    else:
        yield drift_if(faults, expected, "shut")


@check(
    "firewall.rules",
    role="debug_firewall",
    systems=LINUX,
    why="The host answers ping, yet the debugger can't connect, if its firewall does not let the client in.",
)
def rules(desired: Desired, host: Host) -> Findings:
    found, clients = host.read(PacketFilter), desired["debug_firewall_clients"]
    expected = f"{', '.join(clients) or 'no client'} let in by {found.manager}"
    faults = linux_outcome.client_faults(desired, host)
    if faults.repairable:
        yield drift(expected, faults.repairable)
    elif found.manager == "ufw" and not found.ufw_ipv6 and any(":" in client for client in clients):
        yield blocked(expected, "ufw has IPv6 turned off", "Set IPV6=yes in /etc/default/ufw.")
    elif faults.others:
        remedy = (
            "Let the clients in there. debuglab does not overrule that rule, and does not change iptables."
        )
        yield blocked(expected, faults.others, remedy)
    elif faults.doubts:
        yield unknown(expected, faults.doubts, "Connect from a client. If that works, waive this check.")
    else:
        yield ok(expected, "the rules let them in")


@check(
    "firewall.exposed",
    kind=Kind.EXPOSED,
    systems=LINUX,
    why="cuda-gdbserver listens on every address and asks for no password: whoever reaches it runs code as its user.",
    remedy="Add the port to debug_firewall_ports with debug_firewall_managed: true, or end the server.",
)
def exposed(desired: Desired, host: Host) -> Findings:
    listeners, expected = host.read(Listeners), "no debugger that everyone can reach"
    found, managed = (
        listeners.packet_filter,
        linux.ports(desired) if desired.wants("debug_firewall") else (),
    )
    servers = {port: f"{user}'s cuda-gdbserver on port {port}" for port, user in listeners.ports.items()}
    for inner, user in listeners.in_containers.items():
        for port in linux_outcome.published_as(found, inner) if found else [inner]:
            servers.setdefault(port, f"{user}'s cuda-gdbserver in a container, on port {port}")
    for port, server in sorted(servers.items()):
        if port in managed:
            continue
        if found is None:
            yield unknown(expected, f"{server}, behind rules that could not be read")
            continue
        ranges = list(linux_outcome.strangers_in(found.tables, found, port))
        # Rules for named clients leave far fewer addresses than a network of class A.
        wide = [r for r in ranges if (int(r.last) - int(r.first)) >> (r.first.max_prefixlen - 8)]
        if any(r.gets_in for r in wide) and (found.routes.own or found.manager == "nftables"):
            yield blocked(expected, f"{server}, with no firewall before it")
        elif wide:
            yield unknown(expected, f"{server}, behind {wide[0].decider.by or 'rules that are not ours'}")
        else:
            yield ok(
                expected,
                f"{server} is for {', '.join(map(linux_outcome.who, ranges)) or 'this host alone'}",
            )


@check(
    "firewall.removed",
    role="debug_firewall",
    systems=LINUX,
    states=ABSENT,
    why="debug_firewall_state is absent, and rules of ours are still there.",
)
def removed(desired: Desired, host: Host) -> Findings:
    faults = linux_outcome.leftovers(desired, host)
    faults += ["its packages"] if recorded_packages(host, "debug_firewall") is not None else []
    yield leftovers(faults)


unit_order.declare_check("firewall.boot_order", linux.SERVICE, linux.boot_files)
