"""The closing table: hosts that are alike share a row, and equal findings are said once."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..model.finding import Finding, Status
from ..model.remedy import aimed_at, split_limit
from .entry import Entry
from .text import columns, describe, labelled, plain

VERDICTS = ("unreachable", "blocked", "drifted", "conforms", "proven")
_STATUSES = (Status.BLOCKED, Status.DRIFT, Status.PENDING, Status.UNKNOWN)
_MOST_ROWS = 20
_MOST_VARIANTS = 3
_MOST_NAMES = 8
_MOST_LIMITED = 20

Sighting = tuple[str, Mapping[str, Any]]  # a host's name, and one of its findings


def render_terminal(report: Mapping[str, Any]) -> str:
    hosts = report["hosts"]
    blocks = [
        _table(hosts),
        *_findings(hosts),
        _changes(hosts),
        _waivers(hosts),
        _shell_hint(hosts),
        [tally(hosts)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def tally(hosts: Mapping[str, Entry]) -> str:
    counts = Counter(entry["verdict"] for entry in hosts.values())
    parts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict])
    return f"{len(hosts)} host{'' if len(hosts) == 1 else 's'}: {parts}."


def gpu_summary(entry: Entry) -> str:
    if entry.get("gpus") is None:
        return "?"
    counts = Counter(gpu["name"].removeprefix("NVIDIA ") for gpu in entry["gpus"])
    return ", ".join(name if count == 1 else f"{count} x {name}" for name, count in counts.items()) or "none"


def _names(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _table(hosts: Mapping[str, Entry]) -> list[str]:
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, entry in hosts.items():
        row = (gpu_summary(entry), entry.get("driver") or "-", entry.get("toolkit") or "-", entry["verdict"])
        alike.setdefault(row if len(hosts) > _MOST_ROWS else (name, *row), []).append(name)
    rows = sorted(
        ([_names(names, 1), *row[-4:]] for row, names in alike.items()), key=lambda r: VERDICTS.index(r[4])
    )
    more = [f"... and {len(rows) - _MOST_ROWS} more rows"] if len(rows) > _MOST_ROWS else []
    return columns([["HOST", "GPUS", "DRIVER", "TOOLKIT", "VERDICT"], *rows[:_MOST_ROWS]]) + more


def _findings(hosts: Mapping[str, Entry]) -> list[list[str]]:
    groups: dict[tuple[Status, str], dict[tuple[str, str], list[Sighting]]] = {}
    for name, entry in hosts.items():
        shown = [f for f in entry["findings"] if f["status"] != Status.OK and "waiver" not in f]
        for finding in _without_consequences(shown):
            variants = groups.setdefault((Status(finding["status"]), finding["id"]), {})
            variants.setdefault((finding["expected"], finding["found"]), []).append((name, finding))
    # In a first run everything dates from now, which says nothing.
    dated = any(
        f.get("since", entry["time"]) < entry["time"] for entry in hosts.values() for f in entry["findings"]
    )
    blocks = []
    for status, id in sorted(
        groups, key=lambda key: (key[1] != "host.reachable", _STATUSES.index(key[0]), key[1])
    ):
        commonest = sorted(groups[status, id].values(), key=len, reverse=True)
        blocks += [_describe(sightings, len(hosts) > 1, dated) for sightings in commonest[:_MOST_VARIANTS]]
        if rest := [name for sightings in commonest[_MOST_VARIANTS:] for name, _ in sightings]:
            blocks[-1] += labelled("also on", f"{_names(list(dict.fromkeys(rest)))}, with other values")
    return blocks


def _without_consequences(findings: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Checks that one failed probe left blind are said in one finding."""
    blind: dict[str, list[str]] = {}
    for finding in findings:
        if finding["found"] == "not observed":
            blind.setdefault(finding["why"], []).append(finding["id"])
    merged = [
        Finding(_names(ids, 3), Status.UNKNOWN, "", f"not observed: {why}").to_json()
        for why, ids in blind.items()
    ]
    return [*(finding for finding in findings if finding["found"] != "not observed"), *merged]


def _describe(sightings: Sequence[Sighting], name_hosts: bool, dated: bool) -> list[str]:
    names, finding = [name for name, _ in sightings], Finding.from_json(sightings[0][1])
    command, is_aimed = split_limit(finding.remedy)
    if is_aimed:
        # provision.yml leaves conforming hosts alone, so a long list need not be spelt out.
        is_short = name_hosts and len(names) <= _MOST_LIMITED
        finding = replace(finding, remedy=aimed_at(command, ",".join(names)) if is_short else command)
    lines = describe(finding, _names(names) if name_hosts else "")
    new = sum(bool(sighting.get("new")) for _, sighting in sightings)
    since = min(sighting.get("since", "") for _, sighting in sightings)[:16].replace("T", " ")
    if new == len(names):
        lines[0] += "  (new)"
    elif since and dated:
        lines[0] += f"  (since {since} UTC{f'; new on {new}' if new else ''})"
    return lines


def _changes(hosts: Mapping[str, Entry]) -> list[str]:
    lines: dict[str, list[str]] = {}
    for name, entry in hosts.items():
        mended = dict.fromkeys(f"mended   {finding['id']}" for finding in entry["mended"])
        for line in (*mended, *(f"changed  {change}" for change in entry["changes"])):
            lines.setdefault(line, []).append(name)
    return [plain(f"{line} on {_names(names)}") for line, names in sorted(lines.items())]


def _waivers(hosts: Mapping[str, Entry]) -> list[str]:
    waived: dict[tuple[bool, str, str, str], list[str]] = {}
    for name, entry in hosts.items():
        at_issue = {finding["id"] for finding in entry["findings"] if finding["status"] != Status.OK}
        for waiver in entry.get("waivers", ()):
            if waiver["check"] in at_issue:
                key = (waiver["expired"], waiver["check"], waiver["until"], waiver["reason"])
                waived.setdefault(key, []).append(name)
    return [
        plain(
            f"{'expired  the waiver of' if expired else 'waived  '} {id} on {_names(names)}, until {until}: {reason}"
        )
        for (expired, id, until, reason), names in sorted(waived.items())
    ]


def _shell_hint(hosts: Mapping[str, Entry]) -> list[str]:
    files = sorted({entry["shell_file"] for entry in hosts.values() if entry.get("shell_file")})
    return [plain(f"To use the tools: . {shlex.quote(file)}") for file in files[:_MOST_VARIANTS]]
