"""Build the Windows firewall rules that allow the listed clients to reach the Nsight Monitor."""

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...core.desired import Desired
from ...core.host import Host
from ...core.link import Network, merged
from ...platform.windows.programs import same_path
from ..versions import installed_nsight, monitor_program, wants_vse
from .windows_evidence import GROUP, Rule, WindowsFirewall, parse_ports

PROGRAM_RULE, PORT_RULE = "debuglab Nsight Monitor", "debuglab debugger ports"


@dataclass(frozen=True)
class WantedRule:
    name: str
    program: str | None
    ports: str
    clients: frozenset[Network]
    profiles: frozenset[str]

    def is_met_by(self, rule: Rule) -> bool:
        same_program = same_path(rule.program or "any", self.program or "any")
        return (
            (rule.active, rule.allows, same_program, rule.keywords) == (True, True, True, frozenset())
            and set(rule.ports) == set(parse_ports(self.ports))
            and (rule.networks, rule.profiles) == (self.clients, self.profiles)
        )

    def is_met_by_all(self, rules: list[Rule]) -> bool:
        """Return True if these rules together allow every client, on each port and in each firewall profile."""

        def allows_clients(profile: str, port: int) -> bool:
            open_ones = [
                r for r in rules if r.allows and profile in r.profiles and r.covers(self.program, port)
            ]
            networks = [network for rule in open_ones for network in rule.networks]
            return any("Any" in rule.keywords for rule in open_ones) or not outside(self.clients, networks)

        ports = [port for span in parse_ports(self.ports) for port in dict.fromkeys((span[0], span[-1]))]
        return all(allows_clients(profile, port) for profile in self.profiles for port in ports)

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of the win_firewall_rule module for this rule."""
        return {
            "name": self.name,
            "group": GROUP,
            "program": self.program or "any",
            "localport": self.ports.lower(),
            "remoteip": shown(self.clients, ","),
            "profiles": sorted(self.profiles),
        }


def outside(networks: Iterable[Network], others: Iterable[Network]) -> list[Network]:
    """Return the networks that are not completely contained in `others`."""
    whole = merged(others)
    return [n for n in networks if not any(n[0] in other and n[-1] in other for other in whole)]


def shown(networks: frozenset[Network], separator: str = ", ") -> str:
    return separator.join(sorted(str(n.network_address if n.num_addresses == 1 else n) for n in networks))


def clients(desired: Desired) -> frozenset[Network]:
    named = desired["debug_firewall_clients"] if desired.wants("debug_firewall") else ()
    return frozenset(map(ipaddress.ip_network, named))


def wanted_rules(desired: Desired, host: Host) -> list[WantedRule]:
    """Return the firewall rules that the debugging clients need.

    NVIDIA does not document how many ports the Nsight Monitor uses, so one rule opens all ports for that program.
    """
    if not clients(desired):
        return []
    reach = clients(desired), host.read(WindowsFirewall).profiles
    ports = dict.fromkeys(
        map(str, (desired["nsight_monitor_port"], *(desired["debug_firewall_ports"] or ())))
    )
    rules = [WantedRule(PORT_RULE, None, ",".join(ports), *reach)]
    if program := monitor_program(host):
        rules.append(WantedRule(PROGRAM_RULE, program, "Any", *reach))
    return rules


def own_rules(host: Host) -> list[Rule]:
    return [
        r
        for r in host.read(WindowsFirewall).rules
        if r.is_ours or (r.name in (PROGRAM_RULE, PORT_RULE) and not r.from_policy)
    ]


def _rules_of_others(host: Host) -> list[Rule]:
    ours = own_rules(host)
    return [rule for rule in host.read(WindowsFirewall).rules if rule not in ours]


def unmet_rules(desired: Desired, host: Host) -> list[WantedRule]:
    def is_met(wanted: WantedRule) -> bool:
        ours = [wanted.is_met_by(rule) for rule in own_rules(host) if rule.name == wanted.name]
        return ours == [True] if ours else wanted.is_met_by_all(_rules_of_others(host))

    return [wanted for wanted in wanted_rules(desired, host) if not is_met(wanted)]


def stale_rules(desired: Desired, host: Host) -> list[str]:
    names = {rule.name for rule in wanted_rules(desired, host)}
    # Keep the rule for the Nsight Monitor's program if Nsight is missing but is about to be installed again.
    if names and wants_vse(desired, host) and installed_nsight(host) is None:
        names.add(PROGRAM_RULE)
    return sorted({rule.name for rule in own_rules(host)} - names)


def other_rules_for_monitor(desired: Desired, host: Host) -> list[Rule]:
    """Return the rules that debuglab did not create and that apply to one of the debugger's ports.

    Only rules for a firewall profile that the host currently uses are returned.
    """
    firewall, program = host.read(WindowsFirewall), monitor_program(host)
    more = (desired["debug_firewall_ports"] or ()) if clients(desired) else ()
    return [
        rule
        for rule in _rules_of_others(host)
        if rule.profiles & firewall.profiles
        and any(rule.covers(program, port) for port in (desired["nsight_monitor_port"], *more))
    ]
