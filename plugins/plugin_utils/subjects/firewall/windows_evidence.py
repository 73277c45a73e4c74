"""Parse the active rules and profiles of Windows Defender Firewall."""

import ipaddress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ...core.link import Network
from ...platform.windows.programs import same_path

GROUP = "debuglab"
_ALL_PROFILES = frozenset({"domain", "private", "public"})


def parse_addresses(text: str) -> tuple[frozenset[Network], frozenset[str]]:
    """Split a rule's list of addresses into networks and keywords, such as `Any` and `LocalSubnet`."""
    networks: set[Network] = set()
    keywords = set()
    for entry in text.split(","):
        first, dash, last = entry.partition("-")
        try:
            if dash:
                networks.update(ipaddress.summarize_address_range(*map(ipaddress.ip_address, (first, last))))
            else:
                networks.add(ipaddress.ip_network(entry, strict=False))
        except (ValueError, TypeError):
            keywords.add(entry)
    return frozenset(networks), frozenset(keywords)


def parse_ports(text: str) -> tuple[range, ...]:
    """Return the port ranges in a rule's list of ports.

    Keywords such as `RPC` are ignored, because they mean ports of Windows' own services.
    """
    if text == "Any":
        return (range(1, 65536),)
    bounds = (entry.split("-") for entry in text.split(","))
    return tuple(range(int(ends[0]), int(ends[-1]) + 1) for ends in bounds if all(map(str.isdecimal, ends)))


@dataclass(frozen=True)
class Rule:
    name: str
    is_ours: bool
    from_policy: bool
    active: bool  # the rule is enabled, is inbound, and applies to TCP for ordinary programs
    allows: bool
    profiles: frozenset[str]
    program: str | None
    ports: tuple[range, ...]
    networks: frozenset[Network]
    keywords: frozenset[str]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        of_store_app = (
            raw["Owner"] or raw.get("PackageFamilyName") or raw.get("Package", "") not in ("", "Any")
        )
        for_one_app = of_store_app or raw.get("Service", "Any") != "Any"
        from_policy = raw["PolicyStoreSourceType"] == "GroupPolicy"
        profiles = frozenset(raw["Profile"].lower().split(", "))
        program = raw.get("Program", "Any")
        return cls(
            raw["DisplayName"],
            raw["Group"] == GROUP and not from_policy,
            from_policy,
            (raw["Enabled"], raw["Direction"]) == ("True", "Inbound")
            and raw.get("Protocol") in ("TCP", "6", "Any")
            and not for_one_app,
            raw["Action"] == "Allow",
            _ALL_PROFILES if "any" in profiles else profiles,
            None if program == "Any" else program,
            parse_ports(raw.get("LocalPort", "Any")),
            *parse_addresses(raw.get("RemoteAddress", "Any")),
        )

    def covers(self, program: str | None, port: int) -> bool:
        for_program = self.program is None or (program is not None and same_path(self.program, program))
        return self.active and for_program and any(port in ports for ports in self.ports)


@dataclass(frozen=True)
class Profile:
    name: str
    enabled: bool
    takes_inbound_rules: bool
    takes_local_rules: bool
    admits_all: bool  # the profile allows every inbound connection that no rule blocks


@dataclass(frozen=True)
class WindowsFirewall:
    PROBE: ClassVar[str] = "firewall"
    rules: tuple[Rule, ...]
    in_use: tuple[Profile, ...]  # the profiles of the networks that the host is connected to

    @classmethod
    def parse(cls, raw: Any) -> Self:
        # Windows treats an unidentified network as a public network.
        names = {category.lower().removesuffix("authenticated") for category in raw["networks"]} or {"public"}
        profiles = (
            Profile(
                row["name"].lower(),
                row["enabled"] != "False",
                row["inbound_rules"] != "False",
                row["local_rules"] != "False",
                row.get("inbound_default") == "Allow",
            )
            for row in raw["profiles"]
        )
        return cls(tuple(map(Rule.parse, raw["rules"])), tuple(p for p in profiles if p.name in names))

    @property
    def profiles(self) -> frozenset[str]:
        return frozenset(profile.name for profile in self.in_use)
