"""Check how Windows Defender Firewall treats connections from a debugging client to the Nsight Monitor."""

from ...core.check import ABSENT, PRESENT, Findings, blocked, drift_if, ok
from ...core.desired import Desired
from ...core.finding import Kind
from ...core.host import Host
from ...platform.windows.checks import windows_check
from ..versions import monitor_program
from . import windows
from .windows_evidence import Rule, WindowsFirewall


def _named(rules: list[Rule]) -> str:
    return ", ".join(f"'{rule.name}'{' from Group Policy' * rule.from_policy}" for rule in rules)


@windows_check(
    "firewall.rules",
    role="debug_firewall",
    states=PRESENT + ABSENT,
    why="If the host's firewall blocks the debugging client, the debugger can't connect, even though "
    "the host answers ping.",
)
def rules(desired: Desired, host: Host) -> Findings:
    existing, wanted = {rule.name for rule in windows.own_rules(host)}, windows.wanted_rules(desired, host)
    faults = [
        f"'{r.name}' {'differs' if r.name in existing else 'is missing'}"
        for r in windows.unmet_rules(desired, host)
    ]
    faults += [f"'{name}' is left over" for name in windows.stale_rules(desired, host)]
    expected = "no firewall rule from debuglab"
    if wanted:
        networks = " and ".join(sorted(wanted[0].profiles))
        reach = f"{windows.shown(wanted[0].clients)} on {networks} networks"
        expected = f"the Monitor and TCP {wanted[0].ports} open to {reach}"
    if faults or wanted:
        yield drift_if(faults, expected, "open")


@windows_check(
    "firewall.enabled",
    needs="debug_firewall",
    why="If Windows Defender Firewall is off, the whole network can reach the Nsight Monitor. "
    "debuglab never turns the firewall on or off.",
    remedy="Make sure that a firewall rule allows Ansible's own connection. Then run "
    "`Set-NetFirewallProfile -All -Enabled True`.",
)
def enabled(desired: Desired, host: Host) -> Findings:
    if windows.clients(desired) or monitor_program(host):
        off = [profile.name for profile in host.read(WindowsFirewall).in_use if not profile.enabled]
        yield (
            blocked("the firewall on", f"off for {' and '.join(off)} networks")
            if off
            else ok("the firewall on", "on")
        )


@windows_check(
    "firewall.override",
    needs="debug_firewall",
    why="In Windows Defender Firewall, a block rule overrides every allow rule. Windows creates a "
    "block rule when a user cancels the firewall's prompt about a program.",
    remedy="Remove the block rule with `Remove-NetFirewallRule -DisplayName NAME`. If the rule comes "
    "from Group Policy, change it in Group Policy.",
)
def override(desired: Desired, host: Host) -> Findings:
    named, expected = windows.clients(desired), "nothing that overrides debuglab's firewall rules"
    if not named:
        return
    ignoring_profiles = [
        p
        for p in host.read(WindowsFirewall).in_use
        if p.enabled and not (p.takes_inbound_rules and p.takes_local_rules)
    ]
    blocks = [
        rule
        for rule in windows.other_rules_for_monitor(desired, host)
        if not rule.allows
        and (rule.keywords or any(n.overlaps(client) for n in rule.networks for client in named))
    ]
    if ignoring_profiles and not ignoring_profiles[0].takes_inbound_rules:
        remedy = f"Set-NetFirewallProfile -Name {ignoring_profiles[0].name} -AllowInboundRules True"
        yield blocked(
            expected, f"the {ignoring_profiles[0].name} profile blocks all incoming connections", remedy
        )
    elif ignoring_profiles and not any(
        r.allows and r.from_policy for r in windows.other_rules_for_monitor(desired, host)
    ):
        remedy = (
            "Ask the domain's administrator to add firewall rules for the debugging clients to Group Policy."
        )
        yield blocked(
            expected, f"Group Policy ignores local rules on {ignoring_profiles[0].name} networks", remedy
        )
    else:
        yield blocked(expected, f"the block rule {_named(blocks)}") if blocks else ok(expected, "nothing")


@windows_check(
    "firewall.exposed",
    kind=Kind.EXPOSED,
    why="The Nsight Monitor starts programs for anyone who connects to it. Windows creates a rule "
    "that allows all addresses when a user accepts the firewall's prompt about the Monitor.",
    remedy="Remove the firewall rule that opens the Nsight Monitor, or limit it to your clients with "
    "`Set-NetFirewallRule -DisplayName NAME -RemoteAddress CLIENTS`.",
)
def exposed(desired: Desired, host: Host) -> Findings:
    if not monitor_program(host):
        return
    named, expected = windows.clients(desired), "no rule that opens the Monitor to everyone"
    allowing = [rule for rule in windows.other_rules_for_monitor(desired, host) if rule.allows]
    open_profiles = [p.name for p in host.read(WindowsFirewall).in_use if p.enabled and p.admits_all]
    if wide := [rule for rule in allowing if "Any" in rule.keywords]:
        yield blocked(expected, _named(wide))
    elif open_profiles:
        remedy = f"Set-NetFirewallProfile -Name {open_profiles[0]} -DefaultInboundAction Block"
        yield blocked(expected, f"the {open_profiles[0]} profile lets in all that no rule blocks", remedy)
    elif named and (wider := [r for r in allowing if r.keywords or windows.outside(r.networks, named)]):
        yield blocked("no rule that opens the Monitor to addresses other than the clients", _named(wider))
    else:
        yield ok(expected, "none")
