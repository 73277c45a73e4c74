"""Plan what the debug_firewall role does on Windows."""

from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host
from . import windows


class Plan(TypedDict):
    """The input of roles/debug_firewall/tasks/windows.yml."""

    remove: list[str]  # names of rules
    rules: list[dict[str, Any]]  # arguments of win_firewall_rule


def plan(desired: Desired, host: Host) -> Plan:
    unmet, existing = windows.unmet_rules(desired, host), {rule.name for rule in windows.own_rules(host)}
    # Delete and recreate a rule that differs, because win_firewall_rule would keep a restriction that someone added.
    return {
        "remove": windows.stale_rules(desired, host) + [rule.name for rule in unmet if rule.name in existing],
        "rules": [rule.arguments() for rule in unmet],
    }
