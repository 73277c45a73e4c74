"""The data types for firewall tables, chains and routes.

A rule's expressions have the format of libnftables-json(5), even if the rule comes from iptables.
"""

import ipaddress
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ....core.link import Network
from . import iptables

Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class TableRule:
    name: str  # a description with which an administrator can find the rule
    expressions: list[dict[str, Any]]
    comment: str = ""
    handle: int = 0


@dataclass(frozen=True)
class BaseChain:
    """A chain that the kernel calls from a netfilter hook."""

    name: str
    hook: str
    priority: int
    policy: str
    is_nat: bool = False
    devices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    family: str
    name: str
    is_of_iptables: bool = False
    bases: list[BaseChain] = field(default_factory=list)
    chains: dict[str, list[TableRule]] = field(default_factory=dict)
    # None for a set that is too large for the survey
    sets: dict[str, list[Any] | None] = field(default_factory=dict)

    def path(self, chain: str) -> str:
        if self.is_of_iptables:
            return f"{self.family}tables' {self.name} {chain}"
        return f"{self.family} {self.name} {chain}"


def read_tables(raw: Mapping[str, Any]) -> list[Table]:
    """Return the host's nftables and iptables tables, except the dormant (disabled) tables."""
    tables: dict[tuple[str, str], Table] = {}
    for entry in raw["nft"]:
        ((kind, row),) = entry.items()
        key = row["family"], row["table"]
        table = tables.get(key) or tables.setdefault(key, Table(*key))
        if kind == "rule":
            name = f"the rule with handle {row['handle']} in {table.path(row['chain'])}"
            rule = TableRule(name, row["expr"], row.get("comment", ""), row["handle"])
            table.chains.setdefault(row["chain"], []).append(rule)
        elif kind == "chain":
            table.chains.setdefault(row["name"], [])
            if "hook" in row:
                table.bases.append(_base_chain(row))
        else:
            table.sets[f"@{row['name']}"] = row.get("elem", [])
    active = [table for key, table in tables.items() if " ".join(key) not in raw["dormant"]]
    return [*active, *(table for saved in raw["iptables"] for table in _iptables_tables(**saved))]


def _base_chain(row: Mapping[str, Any]) -> BaseChain:
    devices = row.get("dev", [])
    named = (devices,) if isinstance(devices, str) else tuple(devices)
    return BaseChain(
        row["name"], row["hook"], row.get("prio", 0), row["policy"], row.get("type") == "nat", named
    )


def _iptables_tables(family: str, lines: list[str]) -> Iterator[Table]:
    table = Table(family, "")
    for line in lines:
        first, __, rest = line.strip().partition(" ")
        if first.startswith("*"):
            yield (table := Table(family, first[1:], is_of_iptables=True))
        elif first.startswith(":"):
            name, policy = first[1:], rest.partition(" ")[0].lower()
            table.chains[name] = []
            if policy != "-":
                priority = iptables.PRIORITIES.get(table.name, 0)
                table.bases.append(BaseChain(name, name.lower(), priority, policy, table.name == "nat"))
        elif first == "-A":
            chain, __, words = rest.partition(" ")
            rule = TableRule(f"the {family}tables rule `{line.strip()}`", iptables.expressions(family, words))
            table.chains.setdefault(chain, []).append(rule)


@dataclass(frozen=True)
class Routes:
    """The host's routes and addresses. The routes and the addresses are empty if debuglab could not read them."""

    ways: tuple[tuple[Network, str], ...] = ()  # the routes to other machines, each with its interface
    own: tuple[tuple[Address, str], ...] = ()

    @classmethod
    def parse(cls, raw: Any) -> Self:
        rows = [(ipaddress.ip_network(row["to"]), row["device"], row["type"]) for row in raw or ()]
        return cls(
            tuple((to, device) for to, device, kind in rows if kind == "unicast" and device != "lo"),
            tuple((to[0], device) for to, device, kind in rows if kind == "local" and not to.is_loopback),
        )

    def lacks(self, version: int) -> bool:
        """Return True if the host is known to have no address of this IP version."""
        return bool(self.own) and all(address.version != version for address, __ in self.own)
