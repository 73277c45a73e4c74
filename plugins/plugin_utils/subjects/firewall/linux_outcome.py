"""Work out which addresses can reach the debugger's ports, now and after the next boot.

All firewall rules count, including the rules that debuglab did not create.
"""

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ....module_utils.marks import MARK
from ...core.desired import Desired
from ...core.host import Host, cached_per_host
from ...core.link import Network, merged
from ...platform.linux import files
from ...platform.linux.found_files import Files
from . import linux
from .linux_evidence import PacketFilter
from .trace import Reach, Table, TraceResult, reach

_CLIENTS_PORT = 49152
# The addresses that another machine can have. This excludes 0.0.0.0/8, loopback, multicast and reserved ranges.
_MACHINES = (
    ("1.0.0.0", "126.255.255.255"),
    ("128.0.0.0", "223.255.255.255"),
    ("2000::", "febf" + ":ffff" * 7),
)
_EVERYONE = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("::/0"))
_RANGES = [(ipaddress.ip_address(first), ipaddress.ip_address(last)) for first, last in _MACHINES]


@dataclass
class Faults:
    """The reasons why a client can't connect, each as a phrase for a finding."""

    repairable: list[str] = field(default_factory=list)
    # caused by an administrator's rule, which debuglab does not override
    others: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def other_addresses_allowed(
    tables: Sequence[Table], firewall: PacketFilter, port: int, clients: Iterable[Network] = ()
) -> Iterator[Reach]:
    """Yield the address ranges, other than the clients, that can or might reach the port."""
    for everyone in (network for network in _EVERYONE if not firewall.routes.lacks(network.version)):
        named = [(int(c[0]), int(c[-1])) for c in merged(clients) if c.version == everyone.version]
        machines = [(int(first), int(last)) for first, last in _RANGES if first.version == everyone.version]
        for found in reach(tables, firewall.routes, everyone, port, None):
            if found.is_allowed is False:
                continue
            for low, high in machines:
                for first, last in _without(max(low, int(found.first)), min(high, int(found.last)), named):
                    yield replace(found, first=type(found.first)(first), last=type(found.first)(last))


def published_ports(firewall: PacketFilter, port: int) -> Iterator[int]:
    """Yield the host's ports through which another machine may reach this port of a container."""
    for outer in firewall.ports_forwarded_to(port):
        ranges = other_addresses_allowed(firewall.tables, firewall, outer)
        if any(result.to[0] or result.verdict == "unknown" for found in ranges for result in found.results):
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


def range_text(found: Reach) -> str:
    networks = list(ipaddress.summarize_address_range(found.first, found.last))
    if len(networks) > 1:
        return f"{found.first} to {found.last}"
    return str(found.first if found.first == found.last else networks[0])


def _exposure(tables: Sequence[Table], desired: Desired, firewall: PacketFilter) -> str | None:
    # A drop is final. If debuglab's table blocks all other addresses, the other tables do not matter.
    ours = [
        table for table in tables if table.name == MARK and any(b.hook == "prerouting" for b in table.bases)
    ]
    clients = linux.clients(desired)
    for port in linux.ports(desired):
        if ours and not any(other_addresses_allowed(ours, firewall, port, clients)):
            continue
        for found in other_addresses_allowed(tables, firewall, port, clients):
            result = next(
                (result for result in found.results if result.verdict != "drop"), found.deciding_result
            )
            if not (result.matches_address_or_port or result.is_uncertain or result.verdict == "unknown"):
                return f"no rule shuts {range_text(found)} out of port {port}"
            return f"{range_text(found)} {'can' if found.is_allowed else 'may'} reach port {port} through {result.by}"
    return None


@cached_per_host
def exposure_faults(desired: Desired, host: Host) -> list[str]:
    """Describe how addresses other than the clients can reach the debugger's ports, now or after a boot.

    A port that only might be reachable also counts as a problem, because debuglab's own nftables table can always
    block the addresses that are not clients.
    """
    firewall = host.read(PacketFilter)
    if exposure := _exposure(firewall.tables, desired, firewall):
        is_dormant = f"inet {MARK}" in firewall.dormant
        return [f"the table inet {MARK} is dormant, and {exposure}" if is_dormant else exposure]
    if linux.loads_at_boot(host):
        if host.read(Files).text(linux.BLOCK_FILE) != linux.block_file_text(desired):
            return [f"the next boot loads other rules from {linux.BLOCK_FILE}"]
        return []
    exposure = _exposure(firewall.tables_after_boot(linux.ports(desired)), desired, firewall)
    return [f"after the next boot {exposure}"] if exposure else []


def _tables_at_boot(desired: Desired, host: Host) -> list[Table]:
    """Return the firewall tables that may block a client after the next boot.

    A table of unknown origin is assumed to be loaded again, without the rules that debuglab inserted.
    """
    firewall = host.read(PacketFilter)
    persistent = firewall.tables_after_boot(linux.ports(desired))
    names = {(table.family, table.name) for table in persistent}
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
        for table in (*persistent, *others)
    ]


def _can_open(result: TraceResult, desired: Desired, firewall: PacketFilter, at_boot: bool) -> bool:
    if result.table is None or result.chain is None:
        return False
    if result.table.name == MARK and not at_boot:
        return True
    if result.chain.hook != "input":
        return False
    if result.table.name == "firewalld" or result.table.is_of_iptables:
        # ufw adds debuglab's rule after the existing rules, and firewalld adds it before them.
        by_ufw = [] if result.matches_address_or_port else linux.ufw_changes(desired, firewall)
        return any(not change["delete"] for change in (*by_ufw, *linux.firewalld_changes(desired, firewall)))
    path = result.table.path(result.chain.name)
    if path not in (chain.path for chain in linux.chains_to_open(desired, firewall)):
        return False
    return (
        at_boot
        or not result.matches_address_or_port
        or path in (chain.path for chain in linux.chains_with_wrong_rules(desired, firewall))
    )


@cached_per_host
def client_faults(desired: Desired, host: Host) -> Faults:
    firewall, faults = host.read(PacketFilter), Faults()
    faults.repairable += linux.stale_rules(desired, host)
    for at_boot in (False, True) if linux.clients(desired) else ():
        tables = _tables_at_boot(desired, host) if at_boot else firewall.tables
        when = "after the next boot " if at_boot else ""
        for client in linux.clients(desired):
            for port in linux.ports(desired):
                for found in reach(tables, firewall.routes, client, port, _CLIENTS_PORT):
                    _add_client_fault(
                        faults, found, f"{when}{range_text(found)}", port, at_boot, desired, firewall
                    )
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


def _add_client_fault(
    faults: Faults,
    found: Reach,
    client: str,
    port: int,
    at_boot: bool,
    desired: Desired,
    firewall: PacketFilter,
) -> None:
    if found.is_allowed:
        return
    drops = [result for result in found.results if result.verdict == "drop"]
    if opening := next((result for result in drops if _can_open(result, desired, firewall, at_boot)), None):
        verb = "is" if found.is_allowed is False else "may be"
        faults.repairable.append(f"{client} {verb} shut out of port {port} by {opening.by}")
    elif found.is_allowed is False:
        faults.others.append(f"{client} is shut out of port {port} by {found.deciding_result.by}")
    else:
        faults.doubts.append(f"whether {client} reaches port {port} depends on {found.deciding_result.by}")


def leftovers(desired: Desired, host: Host) -> list[str]:
    firewall = host.read(PacketFilter)
    table = [f"the table inet {MARK}"] if firewall.has_own_table else []
    return table + linux.stale_rules(desired, host) + files.faults(linux.boot_files(desired, host), host)


def needs_change(desired: Desired, host: Host) -> bool:
    if not desired.wants("debug_firewall"):
        return True
    return bool(exposure_faults(desired, host) or client_faults(desired, host).repairable)
