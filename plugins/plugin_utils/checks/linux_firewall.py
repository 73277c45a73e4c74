"""Linux: the debugger's ports are open to the named clients, and to nobody else."""

from ..linux import files, firewall
from ..linux.transaction import recorded_packages
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_firewall import Listeners, PacketFilter
from .registry import (
    ABSENT,
    EVERYTHING,
    LINUX,
    Findings,
    blocked,
    check,
    drift,
    leftovers,
    ok,
    unknown,
)

_FIRST_UNPRIVILEGED_PORT = 1024


def _listed(ports: tuple[int, ...]) -> str:
    return ", ".join(map(str, ports))


def _opening_faults(desired: Desired, found: PacketFilter) -> list[str]:
    changes = [*firewall.ufw_changes(desired, found), *firewall.firewalld_changes(desired, found)]
    faults = [f"{change['source']} is {'still' if change['delete'] else 'not'} let in" for change in changes]
    faults += [
        f"the chain {chain.path} does not have the wanted rules"
        for chain in firewall.wrong_chains(desired, found)
    ]
    return list(dict.fromkeys(faults))


@check(
    "firewall.ports",
    needs="debug_firewall",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="Everyone but the clients is shut out of these ports, so one of them must never be SSH's.",
    remedy="Correct debug_firewall_ports.",
)
def ports(desired: Desired, host: Host) -> Findings:
    expected, wanted = "ports from 1024 to 65535 that sshd does not use", firewall.ports(desired)
    taken = host.read(PacketFilter).ssh_ports if host.system.privileged else frozenset()
    odd = tuple(port for port in wanted if not _FIRST_UNPRIVILEGED_PORT <= port <= 0xFFFF or port in taken)
    yield blocked(expected, _listed(odd)) if odd else ok(expected, _listed(wanted))


@check(
    "firewall.shut",
    role="debug_firewall",
    systems=LINUX,
    why="cuda-gdbserver listens on every address and asks for no password: whoever reaches it runs code as its user.",
)
def shut(desired: Desired, host: Host) -> Findings:
    expected, found = (
        f"TCP {_listed(firewall.ports(desired))} shut to all but the clients",
        host.read(PacketFilter),
    )
    if found.own_rules is None:
        yield drift(expected, "the table inet debuglab is not loaded")
    elif found.own_rules != firewall.own_rules(desired):
        admitted = [str(source) for rule in found.own_rules for source in rule.sources]
        yield drift(
            expected,
            f"the table inet debuglab has other rules, which name {', '.join(admitted) or 'no client'}",
        )
    elif faults := files.faults(firewall.boot_files(desired, host), host):
        yield drift(expected, f"so until the next boot, but {'; '.join(faults)}")
    else:
        yield ok(expected, "shut")


@check(
    "firewall.rules",
    role="debug_firewall",
    systems=LINUX,
    why="The host answers ping, yet the debugger can't connect, if its firewall does not let the client in.",
)
def rules(desired: Desired, host: Host) -> Findings:
    found, clients = host.read(PacketFilter), desired["debug_firewall_clients"]
    expected = f"{', '.join(clients) or 'no client'} let in by {found.manager}"
    unmanaged = [chain.path for chain in found.chains if chain.is_of_iptables and chain.closes]
    if faults := _opening_faults(desired, found):
        yield drift(expected, "; ".join(faults))
    elif clients and unmanaged and found.manager != "ufw":
        remedy = "Open the ports to the clients in the iptables rules, and waive this check."
        yield unknown(
            expected, f"iptables filters too ({unmanaged[0]}), and its rules are not managed", remedy
        )
    elif found.manager == "ufw" and not found.ufw_ipv6 and any(":" in client for client in clients):
        yield blocked(expected, "ufw has IPv6 turned off", "Set IPV6=yes in /etc/default/ufw.")
    else:
        yield ok(expected, "so it is")


@check(
    "firewall.exposed",
    systems=LINUX,
    why="cuda-gdbserver listens on every address and asks for no password: whoever reaches it runs code as its user.",
    remedy="Add the port to debug_firewall_ports with debug_firewall_managed: true, or end the server.",
)
def exposed(desired: Desired, host: Host) -> Findings:
    listeners, expected = host.read(Listeners), "no debugger that everyone can reach"
    found, managed = (
        listeners.packet_filter,
        firewall.ports(desired) if desired.wants("debug_firewall") else (),
    )
    for port, user in sorted(listeners.ports.items()):
        server = f"{user}'s cuda-gdbserver on port {port}"
        if port in managed:
            continue
        if found is None or (not found.has_nft and found.manager != "nftables"):
            yield unknown(expected, f"{server}, behind rules that could not be read")
        elif any(rule.verdict == "drop" and port in rule.ports for rule in found.own_rules or ()):
            yield ok(expected, f"{server} is for named clients")
        elif found.manager != "nftables" or any(chain.closes for chain in found.chains):
            yield unknown(expected, f"{server}, behind rules that are not ours")
        else:
            yield blocked(expected, f"{server}, with no firewall before it")


@check(
    "firewall.removed",
    role="debug_firewall",
    systems=LINUX,
    states=ABSENT,
    why="debug_firewall_state is absent, and rules of ours are still there.",
)
def removed(desired: Desired, host: Host) -> Findings:
    found = host.read(PacketFilter)
    faults = ["the table inet debuglab"] if found.own_rules is not None else []
    faults += _opening_faults(desired, found) + files.faults(firewall.boot_files(desired, host), host)
    faults += ["its packages"] if recorded_packages(host, "debug_firewall") is not None else []
    yield leftovers(faults)
