"""Parse the parts of a Linux host's firewall that affect the debugger's ports."""

import ipaddress
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self
from xml.etree import ElementTree

from ....module_utils.marks import MARK
from ...core.link import Network, merged
from .trace import BaseChain, Routes, Table, read_tables

# A firewalld rule can't have a comment, so debuglab recognizes its own rules by this priority.
RICH_RULE_PRIORITY = "-23450"
_VERDICTS = ("accept", "drop", "reject")


@dataclass(frozen=True)
class Rule:
    verdict: str
    sources: tuple[Network, ...] = ()
    ports: tuple[int, ...] = ()
    conditions: int = 0  # the number of conditions other than the source address and the port


def _elements(value: Any) -> list[Any]:
    return list(value["set"]) if isinstance(value, dict) and "set" in value else [value]


def _networks(element: Any) -> Iterable[Network]:
    if isinstance(element, str):
        return [ipaddress.ip_network(element)]
    if "prefix" in element:
        return [ipaddress.ip_network("{addr}/{len}".format(**element["prefix"]))]
    return ipaddress.summarize_address_range(*map(ipaddress.ip_address, element["range"]))


def _ports(element: Any) -> Iterable[int]:
    return (
        range(element["range"][0], element["range"][1] + 1) if isinstance(element, dict) else [int(element)]
    )


def _destination_ports(expressions: list[dict[str, Any]]) -> Iterator[int]:
    for match in (expression["match"] for expression in expressions if "match" in expression):
        with suppress(KeyError, TypeError, ValueError):  # another kind of match, or a named set
            if match["left"]["payload"]["field"] == "dport":
                yield from (port for element in _elements(match["right"]) for port in _ports(element))


def _rule(expressions: list[dict[str, Any]]) -> Rule:
    sources: list[Network] = []
    ports: list[int] = []
    conditions = 0
    for match in (expression["match"] for expression in expressions if "match" in expression):
        payload = (
            match["left"].get("payload", {})
            if isinstance(match["left"], dict) and match["op"] == "=="
            else {}
        )
        try:
            if payload.get("field") == "saddr":
                sources += [
                    network for element in _elements(match["right"]) for network in _networks(element)
                ]
            elif payload == {"protocol": "tcp", "field": "dport"}:
                ports += [port for element in _elements(match["right"]) for port in _ports(element)]
            else:
                conditions += 1
        except (KeyError, TypeError, ValueError):  # a named set, or a MAC address
            conditions += 1
    verdict = next((name for expression in expressions for name in _VERDICTS if name in expression), "")
    return Rule(verdict, merged(sources), tuple(sorted(ports)), conditions)


@dataclass(frozen=True)
class Chain:
    """A native nftables base chain that filters incoming packets."""

    table: Table
    base: BaseChain
    rules: tuple[Rule, ...]
    marked: Mapping[int, Rule]  # the rules that debuglab inserted into this chain, by handle

    @property
    def path(self) -> str:
        return self.table.path(self.base.name)

    @property
    def drops_by_default(self) -> bool:
        """Return True if the chain drops or rejects every packet that no rule accepts."""
        return self.base.policy == "drop" or any(
            rule in (Rule("drop"), Rule("reject")) for rule in self.rules
        )


def _input_chains(tables: Iterable[Table]) -> Iterator[Chain]:
    for table in tables:
        if table.is_of_iptables or table.name == "firewalld":
            continue
        for base in table.bases:
            if base.hook == "input" and not base.is_nat:
                rules = [(row, _rule(row.expressions)) for row in table.chains[base.name]]
                marked = {row.handle: rule for row, rule in rules if row.comment == MARK}
                yield Chain(table, base, tuple(rule for __, rule in rules), marked)


@dataclass(frozen=True, order=True)
class Opening:
    source: str
    port: int
    zone: str = ""


def _ufw_openings(tuples: list[str]) -> dict[Opening, bool]:
    pattern = r"allow tcp ([0-9]+) (?:0\.0\.0\.0|::)/0 any (\S+) in(?: comment=(\w+))?"
    matches = filter(None, (re.fullmatch(pattern, line) for line in tuples))
    return {Opening(match[2], int(match[1])): match[3] == MARK.encode().hex() for match in matches}


def _running_zones(listing: str) -> tuple[set[str], set[Opening]]:
    active, openings = set(), set()
    rule = rf'priority="{RICH_RULE_PRIORITY}" family="\w+" source address="(\S+)" port port="([0-9]+)"'
    for zone, state, body in re.findall(r"(?m)^(\S+)(.*)\n((?:[ \t].*\n?)*)", listing):
        if "active" in state:
            active.add(zone)
        openings |= {Opening(source, int(port), zone) for source, port in re.findall(rule, body)}
    return active, openings


def _zone_items(listing: str) -> set[tuple[str, str, str]]:
    """Return (zone, kind, value) for each firewalld setting that can allow or block a connection."""
    items = set()
    for zone, body in re.findall(r"(?m)^(\S+).*\n((?:[ \t].*\n?)*)", listing):
        for kind, values in re.findall(r"(?m)^ +(target|sources|services|ports|protocols): (.*)", body):
            items |= {(zone, kind, value) for value in values.split()}
        items |= {(zone, "rule", rule) for rule in re.findall(r"(?m)^\s+(rule .*)", body)}
    return items


def _saved_openings(zones: Mapping[str, str]) -> set[Opening]:
    openings = set()
    for zone, text in zones.items():
        try:
            rules = ElementTree.fromstring(text).findall(f"rule[@priority='{RICH_RULE_PRIORITY}']")
        except ElementTree.ParseError:  # firewalld also skips a file with invalid XML
            continue
        for rule in rules:
            source, port = rule.find("source[@address]"), rule.find("port[@port]")
            if source is not None and port is not None and port.attrib["port"].isdigit():
                openings.add(Opening(source.attrib["address"], int(port.attrib["port"]), zone))
    return openings


@dataclass(frozen=True)
class PacketFilter:
    PROBE: ClassVar[str] = "packet_filter"
    manager: str  # ufw, firewalld or nftables; also nftables if the host has no firewall
    has_nft: bool
    tables: tuple[Table, ...]  # all active tables
    dormant: tuple[str, ...]
    saved_tables: tuple[Table, ...]  # the tables that the nftables and iptables services load at boot
    boot_complaint: str
    routes: Routes
    chains: tuple[Chain, ...]
    ssh_ports: frozenset[int]
    ufw: Mapping[Opening, bool]  # ufw's allow rules; True if debuglab added the rule
    ufw_ipv6: bool
    zones: frozenset[str]  # the firewalld zones that can receive traffic
    running: frozenset[Opening]  # debuglab's rules in firewalld's runtime configuration
    saved: frozenset[Opening]
    # the differences between firewalld's runtime and permanent settings
    unsaved: frozenset[tuple[str, str, str]]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        active, running = _running_zones(raw.get("zones", ""))
        zones, tables = raw.get("zones", ""), read_tables(raw["loaded"])
        return cls(
            raw["manager"],
            raw["has_nft"],
            tuple(tables),
            tuple(raw["loaded"]["dormant"]),
            tuple(read_tables(raw["saved"])),
            raw["saved"].get("complaint", ""),
            Routes.parse(raw["routes"]),
            tuple(_input_chains(tables)),
            frozenset(map(int, raw["ssh_ports"] or [22])),
            _ufw_openings(raw.get("ufw", [])),
            raw.get("ufw_ipv6", True),
            frozenset(active | {raw["default_zone"]} if "default_zone" in raw else ()),
            frozenset(running),
            frozenset(_saved_openings(raw.get("saved_zones", {}))),
            frozenset(_zone_items(zones) ^ _zone_items(raw.get("permanent_zones", zones))),
        )

    @property
    def own_rules(self) -> tuple[Rule, ...] | None:
        return next((chain.rules for chain in self.chains if chain.table.name == MARK), None)

    @property
    def has_own_table(self) -> bool:
        return f"inet {MARK}" in self.dormant or any(table.name == MARK for table in self.tables)

    def ports_forwarded_to(self, port: int) -> set[int]:
        """Return the host's ports that a DNAT rule forwards to the given port of another address."""
        found: set[int] = set()
        for rule in (rule for table in self.tables for rules in table.chains.values() for rule in rules):
            targets = [expression["dnat"] for expression in rule.expressions if expression.get("dnat")]
            for target in (target for target in targets if target.get("port", port) == port):
                found.update(_destination_ports(rule.expressions) if "port" in target else [port])
        return found

    def unsaved_items(self, ports: Collection[int]) -> list[str]:
        """Return the differences between firewalld's runtime and permanent settings that may affect these ports."""

        def covers(value: str) -> bool:
            span = re.search(r"(?:^|port=\")([0-9]+)(?:-([0-9]+))?", value)
            return not span or any(int(span[1]) <= port <= int(span[2] or span[1]) for port in ports)

        # firewalld reports its permanent settings from memory, so also look for debuglab's rules in its files.
        ours = [opening.source for opening in self.running - self.saved]
        return ours + [
            value for __, kind, value in self.unsaved if kind not in ("ports", "rule") or covers(value)
        ]

    def tables_after_boot(self, ports: Collection[int]) -> list[Table]:
        """Return the firewall tables that are known to exist after the next boot.

        debuglab's own table is left out, because the service that loads it is checked separately.
        """
        persistent = list(self.saved_tables)
        for table in self.tables:
            if table.name == "firewalld" and not self.unsaved_items(ports):
                persistent.append(table)
            elif table.is_of_iptables and table.name == "nat":
                # A container engine publishes its ports again after a boot.
                persistent.append(table)
            elif table.is_of_iptables and table.name == "filter" and self.manager == "ufw":
                of_ufw = [rule for rule in table.chains.get("INPUT", ()) if " -j ufw" in rule.name]
                persistent.append(replace(table, chains=table.chains | {"INPUT": of_ufw}))
        return persistent


@dataclass(frozen=True)
class Listeners:
    PROBE: ClassVar[str] = "listeners"
    ports: Mapping[int, str]  # the user of each cuda-gdbserver, by port
    in_containers: Mapping[int, str]  # like `ports`, for servers in another network namespace
    packet_filter: PacketFilter | None

    @classmethod
    def parse(cls, raw: Any) -> Self:
        ports, in_containers = (
            {int(port): user for port, user in users.items()}
            for users in (raw["ports"], raw.get("in_containers", {}))
        )
        return cls(ports, in_containers, PacketFilter.parse(raw["filter"]) if raw["filter"] else None)
