"""A Linux host's packet filter, as far as it bears on the debugger's ports."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self
from xml.etree import ElementTree

from .link import Network

# Our mark on a table, an nftables rule and a ufw rule. A firewalld rule has no comment, so its priority serves.
MARK = "debuglab"
RICH_RULE_PRIORITY = "-23450"
_VERDICTS = ("accept", "drop", "reject")


def merged(networks: Iterable[Network]) -> tuple[Network, ...]:
    """The fewest networks that hold the same addresses, as nftables keeps them."""
    listed = list(networks)
    version4 = ipaddress.collapse_addresses(n for n in listed if isinstance(n, ipaddress.IPv4Network))
    version6 = ipaddress.collapse_addresses(n for n in listed if isinstance(n, ipaddress.IPv6Network))
    return (*version4, *version6)


@dataclass(frozen=True)
class Rule:
    verdict: str
    sources: tuple[Network, ...] = ()
    ports: tuple[int, ...] = ()
    conditions: int = 0  # on anything else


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
        except (KeyError, TypeError, ValueError):  # a named set, a hardware address
            conditions += 1
    verdict = next((name for expression in expressions for name in _VERDICTS if name in expression), "")
    return Rule(verdict, merged(sources), tuple(sorted(ports)), conditions)


@dataclass(frozen=True)
class Chain:
    family: str
    table: str
    name: str
    policy: str
    rules: tuple[Rule, ...]
    marked: Mapping[int, Rule]  # our rules in somebody else's chain, by handle

    @property
    def path(self) -> str:
        return f"{self.family} {self.table} {self.name}"

    @property
    def closes(self) -> bool:
        """Whether it turns away what no rule lets in."""
        return self.policy == "drop" or any(rule in (Rule("drop"), Rule("reject")) for rule in self.rules)

    @property
    def is_of_iptables(self) -> bool:
        return self.family != "inet" and self.name == "INPUT"


def _chain(raw: Any) -> Chain:
    rules = [(row, _rule(row["expr"])) for row in raw["rules"]]
    marked = {row["handle"]: rule for row, rule in rules if row.get("comment") == MARK}
    return Chain(
        raw["family"], raw["table"], raw["name"], raw["policy"], tuple(rule for _, rule in rules), marked
    )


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


def _saved_openings(zones: Mapping[str, str]) -> set[Opening]:
    openings = set()
    for zone, text in zones.items():
        try:
            rules = ElementTree.fromstring(text).findall(f"rule[@priority='{RICH_RULE_PRIORITY}']")
        except ElementTree.ParseError:  # firewalld passes over such a file too
            continue
        for rule in rules:
            source, port = rule.find("source[@address]"), rule.find("port[@port]")
            if source is not None and port is not None and port.attrib["port"].isdigit():
                openings.add(Opening(source.attrib["address"], int(port.attrib["port"]), zone))
    return openings


@dataclass(frozen=True)
class PacketFilter:
    PROBE: ClassVar[str] = "packet_filter"
    manager: str  # ufw, firewalld, or nftables, which includes none at all
    has_nft: bool
    chains: tuple[Chain, ...]  # those that filter input, but for firewalld's
    ssh_ports: frozenset[int]
    ufw: Mapping[Opening, bool]  # whether each is ours
    ufw_ipv6: bool
    zones: frozenset[str]  # firewalld's that can get traffic
    running: frozenset[Opening]  # ours in firewalld
    saved: frozenset[Opening]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        active, running = _running_zones(raw.get("zones", ""))
        return cls(
            raw["manager"],
            raw["chains"] is not None,
            tuple(map(_chain, raw["chains"] or ())),
            frozenset(map(int, raw["ssh_ports"] or [22])),
            _ufw_openings(raw.get("ufw", [])),
            raw.get("ufw_ipv6", True),
            frozenset(active | {raw["default_zone"]} if "default_zone" in raw else ()),
            frozenset(running),
            frozenset(_saved_openings(raw.get("saved_zones", {}))),
        )

    @property
    def own_rules(self) -> tuple[Rule, ...] | None:
        return next((chain.rules for chain in self.chains if chain.table == MARK), None)


@dataclass(frozen=True)
class Listeners:
    PROBE: ClassVar[str] = "listeners"
    ports: Mapping[int, str]  # each port of a cuda-gdbserver, with its user
    packet_filter: PacketFilter | None

    @classmethod
    def parse(cls, raw: Any) -> Self:
        ports = {int(port): user for port, user in raw["ports"].items()}
        return cls(ports, PacketFilter.parse(raw["filter"]) if raw.get("filter") else None)
