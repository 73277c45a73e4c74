"""The rules for the debugger's ports.

In nftables a drop in any table is final, and an accept is not. So a table of our own shuts everyone
else out, whatever the other rules say, and the clients are let in through the firewall that is in charge.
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

SHUT_FILE, OPEN_FILE = "/etc/debuglab/firewall-shut.nft", "/etc/debuglab/firewall-open.nft"
_DEFAULT_PORTS = [2345]
# nftables.service flushes every table when it starts or reloads, so ours follows it.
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


def _admissions(desired: Desired, family: str = "inet") -> list[Rule]:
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


def shut_text(desired: Desired) -> str:
    """The file that loads our table."""
    # Only the first packet of a connection is dropped: the port may also be the local end of an outgoing one.
    admitted = ['iif "lo" accept', *map(_text, _admissions(desired))]
    first_packet = f"tcp dport {_set(ports(desired))} tcp flags & (syn | ack) == syn"
    at_input = _chain_text("input", -10, [*admitted, f"{first_packet} drop"])
    # Before any translation of addresses, which would take a container's published port past the input chains.
    at_arrival = _chain_text("prerouting", -150, [*admitted, f"{first_packet} fib daddr type local drop"])
    head = f"{files.HEADER}table inet {MARK}\ndelete table inet {MARK}\ntable inet {MARK} {{\n"
    return f"{head}{at_arrival}{at_input}}}\n"


def _turns_away(chain: Chain, desired: Desired, firewall: PacketFilter) -> bool:
    """Whether, without our rules, a client meets the drop for all that nothing lets in. It may follow a jump."""
    theirs = [rule for rule in chain.table.chains[chain.base.name] if rule.comment != MARK]
    table = replace(chain.table, bases=[chain.base], chains=chain.table.chains | {chain.base.name: theirs})
    return any(
        fate.verdict == "drop" and not fate.is_aimed and not fate.is_doubtful
        for client in clients(desired)
        for found in reach([table], firewall.routes, client, ports(desired)[0], None)
        for fate in found.fates
    )


def chains_to_open(desired: Desired, firewall: PacketFilter) -> list[Chain]:
    return [
        chain
        for chain in firewall.chains
        if chain.table.name != MARK
        and (chain.table.family == "inet" or chain.base.name != "INPUT")  # iptables would not know our rule
        and re.fullmatch(r"[\w ./-]+", chain.path)
        and (chain.closes or _turns_away(chain, desired, firewall))
    ]


def _inserts(desired: Desired, chain: Chain) -> list[str]:
    rules = _admissions(desired, chain.table.family)
    return [f'insert rule {chain.path} {_text(rule)} comment "{MARK}"\n' for rule in rules]


def _open_text(desired: Desired, firewall: PacketFilter) -> str:
    chains = chains_to_open(desired, firewall)
    return files.HEADER + "".join(line for chain in chains for line in _inserts(desired, chain))


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    content = {SHUT_FILE: shut_text(desired), OPEN_FILE: _open_text(desired, host.read(PacketFilter))}
    wanted = content | dict(SERVICE.enabled_files(host))
    return wanted if desired.wants("debug_firewall") else dict.fromkeys(wanted)


def loads_at_boot(host: Host) -> bool:
    starts = SERVICE.after_boot(host) and not SERVICE.overruled_by(True, host)
    return starts and bool(host.read(Files).text(SHUT_FILE))


def opened_at_boot(desired: Desired, host: Host) -> list[str]:
    """The chains in which our service puts the clients first."""
    text = host.read(Files).text(OPEN_FILE) if loads_at_boot(host) else ""
    chains = chains_to_open(desired, host.read(PacketFilter))
    return [chain.path for chain in chains if all(line in text for line in _inserts(desired, chain))]


def wrong_chains(desired: Desired, firewall: PacketFilter) -> list[Chain]:
    """Other people's chains in which our rules are not the wanted ones."""
    to_open = [chain.path for chain in chains_to_open(desired, firewall)]
    return [
        chain
        for chain in firewall.chains
        if set(chain.marked.values())
        != set(_admissions(desired, chain.table.family) if chain.path in to_open else ())
    ]


def stale_rules(desired: Desired, host: Host) -> list[str]:
    """Ours in somebody else's firewall that are no longer wanted, and would open it if our table went."""
    firewall = host.read(PacketFilter)
    changes = [*ufw_changes(desired, firewall), *firewalld_changes(desired, firewall)]
    faults = [f"our rule for {change['source']} is still there" for change in changes if change["delete"]]
    faults += [
        f"the chain {chain.path} has an old rule of ours"
        for chain in firewall.chains
        if set(chain.marked.values()) - set(_admissions(desired, chain.table.family))
    ]
    # nft loads all of a file or nothing, so one line for a chain that is gone costs every other.
    lines = set(host.read(Files).text(OPEN_FILE).splitlines()) - {files.HEADER.strip()}
    valid = {line.strip() for chain in firewall.chains for line in _inserts(desired, chain)}
    if desired.wants("debug_firewall") and lines - valid:
        faults.append(f"the next boot loads other rules from {OPEN_FILE}")
    return list(dict.fromkeys(faults))


def _openings(desired: Desired, zone: str = "") -> set[Opening]:
    return {Opening(client, port, zone) for client in _clients(desired) for port in ports(desired)}


def ufw_changes(desired: Desired, firewall: PacketFilter) -> list[dict[str, Any]]:
    """A rule that somebody else made is neither made again nor taken away."""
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
