"""Build the Linux firewall rules for the debugger's ports.

In nftables, a drop in any table is final, but another table can still drop an accepted packet. So debuglab's own
table blocks all addresses except the clients, whatever the other rules say. debuglab also adds rules that allow the
clients to the host's main firewall (ufw, firewalld or nftables).
"""

import ipaddress
import re
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from ....module_utils.marks import MARK
from ...core.desired import Desired
from ...core.host import Host
from ...core.link import Network, merged
from ...core.subject import always
from ...platform.linux import files
from ...platform.linux.found_files import Files
from ...platform.linux.unit import Unit
from .linux_evidence import RICH_RULE_PRIORITY, Chain, Opening, PacketFilter, Rule
from .trace import reach

BLOCK_FILE, OPEN_FILE = "/etc/debuglab/firewall-shut.nft", "/etc/debuglab/firewall-open.nft"
_DEFAULT_PORTS = [2345]
# nftables.service flushes every table when it starts or reloads, so debuglab's service runs again after it.
SERVICE = Unit(
    name="debuglab-firewall.service",
    role="debug_firewall",
    wanted=always,
    is_ours=True,
    wanted_by_units=("multi-user.target", "nftables.service"),
)


def ports(desired: Desired) -> tuple[int, ...]:
    return tuple(sorted(set(desired["debug_firewall_ports"] or _DEFAULT_PORTS)))


def _clients(desired: Desired) -> list[str]:
    return list(desired["debug_firewall_clients"]) if desired.wants("debug_firewall") else []


@cache
def _networks(*addresses: str) -> tuple[Network, ...]:
    return merged(map(ipaddress.ip_network, addresses))


def clients(desired: Desired) -> tuple[Network, ...]:
    return _networks(*_clients(desired))


def _accept_rules(desired: Desired, family: str = "inet") -> list[Rule]:
    networks = clients(desired)
    versions = {"inet": (4, 6), "ip": (4,), "ip6": (6,)}[family]
    groups = (tuple(network for network in networks if network.version == version) for version in versions)
    return [Rule("accept", sources, ports(desired)) for sources in groups if sources]


def _set(elements: tuple[object, ...]) -> str:
    return "{ " + ", ".join(map(str, elements)) + " }"


def _text(rule: Rule) -> str:
    protocol = "ip" if rule.sources[0].version == 4 else "ip6"
    return f"{protocol} saddr {_set(rule.sources)} tcp dport {_set(rule.ports)} accept"


def _chain_text(name: str, priority: int, lines: list[str]) -> str:
    body = "".join(
        f"\t\t{line}\n" for line in [f"type filter hook {name} priority {priority}; policy accept;", *lines]
    )
    return f"\tchain {name} {{\n{body}\t}}\n"


def block_file_text(desired: Desired) -> str:
    """Return the nft file that creates debuglab's table, which blocks all addresses except the clients."""
    # Drop only the first packet of a connection, because an outgoing connection may use the same local port.
    accepted = ['iif "lo" accept', *map(_text, _accept_rules(desired))]
    first_packet = f"tcp dport {_set(ports(desired))} tcp flags & (syn | ack) == syn"
    at_input = _chain_text("input", -10, [*accepted, f"{first_packet} drop"])
    # Also filter before NAT, because packets for a container's published port do not pass the input chains.
    at_prerouting = _chain_text("prerouting", -150, [*accepted, f"{first_packet} fib daddr type local drop"])
    head = f"{files.HEADER}table inet {MARK}\ndelete table inet {MARK}\ntable inet {MARK} {{\n"
    return f"{head}{at_prerouting}{at_input}}}\n"


def _default_drop_blocks_client(chain: Chain, desired: Desired, firewall: PacketFilter) -> bool:
    """Return True if the chain's default drop would block a client when debuglab's rules are removed.

    A default drop is a drop that names no address or port. The default drop may be in a chain that this chain jumps to.
    """
    other_rules = [rule for rule in chain.table.chains[chain.base.name] if rule.comment != MARK]
    table = replace(
        chain.table, bases=[chain.base], chains=chain.table.chains | {chain.base.name: other_rules}
    )
    return any(
        result.verdict == "drop" and not result.matches_address_or_port and not result.is_uncertain
        for client in clients(desired)
        for found in reach([table], firewall.routes, client, ports(desired)[0], None)
        for result in found.results
    )


def chains_to_open(desired: Desired, firewall: PacketFilter) -> list[Chain]:
    return [
        chain
        for chain in firewall.chains
        if chain.table.name != MARK
        # Skip the chains of iptables, which can't handle a rule that nft added.
        and (chain.table.family == "inet" or chain.base.name != "INPUT")
        and re.fullmatch(r"[\w ./-]+", chain.path)
        and (chain.drops_by_default or _default_drop_blocks_client(chain, desired, firewall))
    ]


def _inserts(desired: Desired, chain: Chain) -> list[str]:
    rules = _accept_rules(desired, chain.table.family)
    return [f'insert rule {chain.path} {_text(rule)} comment "{MARK}"\n' for rule in rules]


def _open_text(desired: Desired, firewall: PacketFilter) -> str:
    chains = chains_to_open(desired, firewall)
    return files.HEADER + "".join(line for chain in chains for line in _inserts(desired, chain))


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    content = {BLOCK_FILE: block_file_text(desired), OPEN_FILE: _open_text(desired, host.read(PacketFilter))}
    wanted = content | dict(SERVICE.enabled_files(host))
    return wanted if desired.wants("debug_firewall") else dict.fromkeys(wanted)


def loads_at_boot(host: Host) -> bool:
    starts = SERVICE.after_boot(host) and not SERVICE.overruled_by(True, host)
    return starts and bool(host.read(Files).text(BLOCK_FILE))


def opened_at_boot(desired: Desired, host: Host) -> list[str]:
    """Return the chains in which debuglab's boot service inserts the rules that allow the clients."""
    text = host.read(Files).text(OPEN_FILE) if loads_at_boot(host) else ""
    chains = chains_to_open(desired, host.read(PacketFilter))
    return [chain.path for chain in chains if all(line in text for line in _inserts(desired, chain))]


def chains_with_wrong_rules(desired: Desired, firewall: PacketFilter) -> list[Chain]:
    """Return the chains in which the rules that debuglab inserted differ from the rules that are needed now."""
    to_open = [chain.path for chain in chains_to_open(desired, firewall)]
    return [
        chain
        for chain in firewall.chains
        if set(chain.marked.values())
        != set(_accept_rules(desired, chain.table.family) if chain.path in to_open else ())
    ]


def stale_rules(desired: Desired, host: Host) -> list[str]:
    """Describe the rules that debuglab added to the host's main firewall and that are no longer wanted.

    The leftover rules would open the port if debuglab's own table were deleted.
    """
    firewall = host.read(PacketFilter)
    changes = [*ufw_changes(desired, firewall), *firewalld_changes(desired, firewall)]
    faults = [f"our rule for {change['source']} is still there" for change in changes if change["delete"]]
    faults += [
        f"the chain {chain.path} has an old rule of ours"
        for chain in firewall.chains
        if set(chain.marked.values()) - set(_accept_rules(desired, chain.table.family))
    ]
    # nft loads a file completely or not at all, so one line for a deleted chain stops all other lines from loading.
    lines = set(host.read(Files).text(OPEN_FILE).splitlines()) - {files.HEADER.strip()}
    valid = {line.strip() for chain in firewall.chains for line in _inserts(desired, chain)}
    if desired.wants("debug_firewall") and lines - valid:
        faults.append(f"the next boot loads other rules from {OPEN_FILE}")
    return list(dict.fromkeys(faults))


def _openings(desired: Desired, zone: str = "") -> set[Opening]:
    return {Opening(client, port, zone) for client in _clients(desired) for port in ports(desired)}


def ufw_changes(desired: Desired, firewall: PacketFilter) -> list[dict[str, Any]]:
    """Return the ufw rules to add and to delete.

    A rule that debuglab did not create is never added again or deleted.
    """
    wanted = {
        o
        for o in _openings(desired)
        if firewall.manager == "ufw" and (firewall.ufw_ipv6 or ":" not in o.source)
    }
    stale = {opening for opening, is_ours in firewall.ufw.items() if is_ours} - wanted
    return [
        asdict(opening) | {"delete": opening in stale}
        for opening in sorted(stale | wanted - set(firewall.ufw))
    ]


def firewalld_changes(desired: Desired, firewall: PacketFilter) -> list[dict[str, Any]]:
    wanted = {opening for zone in firewall.zones for opening in _openings(desired, zone)}
    return [
        {
            **asdict(opening),
            "rule": f'rule priority="{RICH_RULE_PRIORITY}" family="{"ipv6" if ":" in opening.source else "ipv4"}" '
            f'source address="{opening.source}" port port="{opening.port}" protocol="tcp" accept',
            "delete": opening not in wanted,
        }
        for opening in sorted((wanted ^ firewall.running) | (wanted ^ firewall.saved))
    ]
