"""What --check ends with: the hosts by what will change, who is waited for, and the batches."""

from collections.abc import Mapping

from .entry import Entry
from .text import labelled, names_in_short, plain

# What these findings say is under "Waiting".
SAID_IN_PLAN = ("gpu.idle", "reboot.possible")
_MAX_GROUPS = 6
_MAX_WAITS = 6
_MAX_BATCHES = 5
_WAY_BACK = {True: ", can be restored", False: ", can't be restored", None: ""}


def is_planned(entry: Entry) -> bool:
    plan = entry.get("plan")
    return bool(
        plan and (plan["roles"] or plan["reboot"] or plan["deferred"]) and "from_earlier_run" not in entry
    )


def _hosts(names: list[str]) -> str:
    return f"{len(names)} host{'' if len(names) == 1 else 's'}"


def _cut(lines: list[str], most: int) -> list[str]:
    return lines[:most] + (
        [f"  ... and {len(lines) - most} more, in report.json"] if len(lines) > most else []
    )


def _turns(batches: Mapping[int, list[str]], refused: set[str]) -> list[str]:
    lines = []
    for number, names in sorted(batches.items()):
        lines.append(plain(f"  {number}. {names_in_short(names)}"))
        if (stopping := [name for name in names if name in refused]) and number < max(batches):
            return [*lines, plain(f"  No further batch would begin. Refused: {names_in_short(stopping, 4)}")]
    return lines


def plan_blocks(hosts: Mapping[str, Entry]) -> list[list[str]]:
    alike: dict[tuple[tuple[str, ...], bool, bool | None], list[str]] = {}
    waits: dict[str, list[str]] = {}
    batches: dict[int, list[str]] = {}
    refused: list[str] = []
    for name, plan in ((name, entry["plan"]) for name, entry in hosts.items() if is_planned(entry)):
        if plan.get("refused"):
            refused.append(name)
        elif plan["roles"] or plan["reboot"]:
            changes = tuple(plan.get("changes", plan["roles"]))
            alike.setdefault((changes, plan["reboot"], plan.get("can_restore")), []).append(name)
        if plan["deferred"]:
            waits.setdefault(plan["deferred"], []).append(name)
        if plan.get("batch"):
            batches.setdefault(plan["batch"], []).append(name)

    changing = ["Plan"]
    groups = sorted(alike.items(), key=lambda group: -len(group[1]))
    for (changes, reboots, can_restore), names in groups[:_MAX_GROUPS]:
        how = f"{'with a' if reboots else 'no'} reboot{_WAY_BACK[can_restore]}"
        changing.append(plain(f"  {_hosts(names)}, {how}: {names_in_short(names)}"))
        changing += labelled("change", "; ".join(changes))
    if rest := [name for __, names in groups[_MAX_GROUPS:] for name in names]:
        changing.append(plain(f"  {_hosts(rest)} with other changes, in report.json: {names_in_short(rest)}"))
    if refused:
        changing.append(plain(f"  {_hosts(refused)}, refused: {names_in_short(refused)}"))
    named = set(refused).union(*alike.values())
    if unchanged := [name for name in hosts if name not in named]:
        changing.append(plain(f"  {_hosts(unchanged)}, no change: {names_in_short(unchanged)}"))
    waiting = [plain(f"  {names_in_short(names, 4)}: {why}")[:200] for why, names in waits.items()]
    turns = _turns(batches, set(refused))
    return [
        changing,
        ["Waiting", *_cut(waiting, _MAX_WAITS)] if waiting else [],
        ["Batches", *_cut(turns, _MAX_BATCHES)] if turns else [],
    ]
