"""Who reaches the debugger's ports, now and after the next boot, whoever made the rules."""

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ....module_utils.marks import MARK
from ...core.desired import Desired
from ...core.host import Host, remembered
from ...core.link import Network, merged
from ...platform.linux import files
from ...platform.linux.found_files import Files
from . import linux
from .linux_evidence import PacketFilter
from .trace import Fate, Reach, Table, reach

_CLIENTS_PORT = 49152
# Every address that another machine can have: not "this network", loopback, multicast or reserved.
_MACHINES = (
    ("1.0.0.0", "126.255.255.255"),
    ("128.0.0.0", "223.255.255.255"),
    ("2000::", "febf" + ":ffff" * 7),
)
_EVERYONE = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("::/0"))
_RANGES = [(ipaddress.ip_address(first), ipaddress.ip_address(last)) for first, last in _MACHINES]


@dataclass
class Faults:
    """Each is a phrase for a finding."""

    repairable: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # somebody's own rule, which we don't overrule
    doubts: list[str] = field(default_factory=list)


def strangers_in(
    tables: Sequence[Table], firewall: PacketFilter, port: int, clients: Iterable[Network] = ()
) -> Iterator[Reach]:
    """The ranges of other machines, less the clients, that are not surely shut out."""
    for everyone in (network for network in _EVERYONE if not firewall.routes.lacks(network.version)):
        named = [(int(c[0]), int(c[-1])) for c in merged(clients) if c.version == everyone.version]
        machines = [(int(first), int(last)) for first, last in _RANGES if first.version == everyone.version]
        for found in reach(tables, firewall.routes, everyone, port, None):
            if found.gets_in is False:
                continue
            for low, high in machines:
                for first, last in _without(max(low, int(found.first)), min(high, int(found.last)), named):
                    yield replace(found, first=type(found.first)(first), last=type(found.first)(last))


def published_as(firewall: PacketFilter, port: int) -> Iterator[int]:
    """The host's ports by which another machine may reach this port of a container."""
    for outer in firewall.ports_forwarded_to(port):
        ranges = strangers_in(firewall.tables, firewall, outer)
        if any(fate.to[0] or fate.verdict == "unknown" for found in ranges for fate in found.fates):
            yield outer


def _without(first: int, last: int, holes: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for low, high in holes:
        if first < low:
            if first <= last:
                yield first, min(last, low - 1)
            first = low
        first = max(first, high + 1)
    if first <= last:
        yield first, last


def who(found: Reach) -> str:
    networks = list(ipaddress.summarize_address_range(found.first, found.last))
    if len(networks) > 1:
        return f"{found.first} to {found.last}"
    return str(found.first if found.first == found.last else networks[0])


def _exposure(tables: Sequence[Table], desired: Desired, firewall: PacketFilter) -> str | None:
    # A drop is final, so where our table alone shuts everyone out, no other rule matters.
    ours = [
        table for table in tables if table.name == MARK and any(b.hook == "prerouting" for b in table.bases)
    ]
    clients = linux.clients(desired)
    for port in linux.ports(desired):
        if ours and not any(strangers_in(ours, firewall, port, clients)):
            continue
        for found in strangers_in(tables, firewall, port, clients):
            fate = next((fate for fate in found.fates if fate.verdict != "drop"), found.decider)
            if not (fate.is_aimed or fate.is_doubtful or fate.verdict == "unknown"):
                return f"no rule shuts {who(found)} out of port {port}"
            return f"{who(found)} {'can' if found.gets_in else 'may'} reach port {port} through {fate.by}"
    return None


@remembered
def shut_faults(desired: Desired, host: Host) -> list[str]:
    """Our table can repair each of these, so a doubt counts as a fault."""
    firewall = host.read(PacketFilter)
    if exposure := _exposure(firewall.tables, desired, firewall):
        is_dormant = f"inet {MARK}" in firewall.dormant
        return [f"the table inet {MARK} is dormant, and {exposure}" if is_dormant else exposure]
    if linux.loads_at_boot(host):
        if host.read(Files).text(linux.SHUT_FILE) != linux.shut_text(desired):
            return [f"the next boot loads other rules from {linux.SHUT_FILE}"]
        return []
    exposure = _exposure(firewall.lasting_tables(linux.ports(desired)), desired, firewall)
    return [f"after the next boot {exposure}"] if exposure else []


def _tables_at_boot(desired: Desired, host: Host) -> list[Table]:
    """Those that may stand in a client's way. One of unknown origin is taken to come back, less our rules."""
    firewall = host.read(PacketFilter)
    lasting = firewall.lasting_tables(linux.ports(desired))
    names = {(table.family, table.name) for table in lasting}
    others = [
        replace(
            table,
            chains={name: [r for r in rules if r.comment != MARK] for name, rules in table.chains.items()},
        )
        for table in firewall.tables
        if (table.family, table.name) not in names and table.name != MARK and not table.is_of_iptables
    ]
    opened = linux.opened_at_boot(desired, host)
    return [
        replace(table, bases=[base for base in table.bases if table.path(base.name) not in opened])
        for table in (*lasting, *others)
    ]


def _can_open(fate: Fate, desired: Desired, firewall: PacketFilter, at_boot: bool) -> bool:
    if fate.table is None or fate.chain is None:
        return False
    if fate.table.name == MARK and not at_boot:
        return True
    if fate.chain.hook != "input":
        return False
    if fate.table.name == "firewalld" or fate.table.is_of_iptables:
        # ufw adds our rule after the others, and firewalld puts it before them.
        by_ufw = [] if fate.is_aimed else linux.ufw_changes(desired, firewall)
        return any(not change["delete"] for change in (*by_ufw, *linux.firewalld_changes(desired, firewall)))
    path = fate.table.path(fate.chain.name)
    if path not in (chain.path for chain in linux.chains_to_open(desired, firewall)):
        return False
    return (
        at_boot
        or not fate.is_aimed
        or path in (chain.path for chain in linux.wrong_chains(desired, firewall))
    )


@remembered
def client_faults(desired: Desired, host: Host) -> Faults:
    firewall, faults = host.read(PacketFilter), Faults()
    faults.repairable += linux.stale_rules(desired, host)
    for at_boot in (False, True) if linux.clients(desired) else ():
        tables = _tables_at_boot(desired, host) if at_boot else firewall.tables
        when = "after the next boot " if at_boot else ""
        for client in linux.clients(desired):
            for port in linux.ports(desired):
                for found in reach(tables, firewall.routes, client, port, _CLIENTS_PORT):
                    _note(faults, found, f"{when}{who(found)}", port, at_boot, desired, firewall)
        if faults != Faults():
            return faults
    if linux.clients(desired) and firewall.boot_complaint:
        faults.doubts.append(
            f"the rules that the next boot loads could not be tried: {firewall.boot_complaint}"
        )
    if firewall.unsaved_items(linux.ports(desired)):
        faults.repairable += [
            f"{change['source']} is let in only until firewalld starts again"
            for change in linux.firewalld_changes(desired, firewall)
        ]
    return faults


def _note(
    faults: Faults,
    found: Reach,
    client: str,
    port: int,
    at_boot: bool,
    desired: Desired,
    firewall: PacketFilter,
) -> None:
    if found.gets_in:
        return
    drops = [fate for fate in found.fates if fate.verdict == "drop"]
    if opening := next((fate for fate in drops if _can_open(fate, desired, firewall, at_boot)), None):
        verb = "is" if found.gets_in is False else "may be"
        faults.repairable.append(f"{client} {verb} shut out of port {port} by {opening.by}")
    elif found.gets_in is False:
        faults.others.append(f"{client} is shut out of port {port} by {found.decider.by}")
    else:
        faults.doubts.append(f"whether {client} reaches port {port} depends on {found.decider.by}")


def leftovers(desired: Desired, host: Host) -> list[str]:
    firewall = host.read(PacketFilter)
    table = [f"the table inet {MARK}"] if firewall.has_own_table else []
    return table + linux.stale_rules(desired, host) + files.faults(linux.boot_files(desired, host), host)


def is_due(desired: Desired, host: Host) -> bool:
    if not desired.wants("debug_firewall"):
        return True
    return bool(shut_faults(desired, host) or client_faults(desired, host).repairable)
