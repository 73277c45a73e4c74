"""The closing table: hosts that are alike share a row, and equal findings are said once."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core.finding import Finding, Kind, Status
from ..core.remedy import aimed_at
from ..subjects.run.checks import REACHABLE
from .entry import Entry, WaiverNote, waiver_notes
from .plan import SAID_IN_PLAN, is_planned, plan_blocks
from .reasons import cause_among, is_blocking, rank_of
from .text import WIDTH, columns, describe, labelled, names_in_short, plain

VERDICTS = ("unreachable", "blocked", "drifted", "conforms", "proven")
_STATUSES = (Status.BLOCKED, Status.DRIFT, Status.PENDING, Status.UNKNOWN)
# After one of these in a change, what is left to do on the host is no news.
_STOPPING = (Kind.INVENTORY, Kind.FAILED, Kind.REFUSED, Kind.HALTED)
_MAX_ROWS = 20
_MAX_VARIANTS = 3
_WHAT_IF = (
    "With other variables than the last run had, this one leaves history.json and debuglab.prom as they are."
)

Sighting = tuple[str, Mapping[str, Any]]  # a host's name, and one of its findings
Limit = Callable[[Sequence[str]], str]  # from hosts to the --limit that chooses them


def render_terminal(report: Mapping[str, Any], limit: Limit = ",".join) -> str:
    hosts = report["hosts"]
    is_plan = any(is_planned(entry) for entry in hosts.values())
    shown, later = {}, {}
    for name, entry in hosts.items():
        shown[name], later[name] = _divide(entry, report["purpose"], is_plan)
    blocks = [
        [] if is_plan or not hosts else _table(hosts),
        *_findings(hosts, shown, limit),
        _later(later),
        *(plan_blocks(hosts) if is_plan else ()),
        _changes(hosts),
        _waivers(hosts),
        _shell_hint(hosts),
        [_WHAT_IF] if report.get("what_if") and report["purpose"] != "check" else [],
        _skipped(report.get("skipped", ())),
        [tally(hosts)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def tally(hosts: Mapping[str, Entry]) -> str:
    counts = Counter(entry["verdict"] for entry in hosts.values())
    parts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict])
    earlier = sum("from_earlier_run" in entry for entry in hosts.values())
    aged = f" The state of {earlier} is from an earlier run." if earlier else ""
    return f"{len(hosts)} host{'' if len(hosts) == 1 else 's'}{parts and ': '}{parts}.{aged}"


def gpu_summary(entry: Entry, counts_one: bool = False) -> str:
    if entry.get("gpus") is None:
        return "?"
    counts = Counter(gpu["name"].removeprefix("NVIDIA ") for gpu in entry["gpus"])
    return (
        ", ".join(f"{count} x {name}" if count > 1 or counts_one else name for name, count in counts.items())
        or "none"
    )


def _table(hosts: Mapping[str, Entry]) -> list[str]:
    def place(name: str) -> tuple[int, int]:
        cause = cause_among(hosts[name]["findings"]) if hosts[name]["reason"] else None
        return VERDICTS.index(hosts[name]["verdict"]), rank_of(cause) if cause else 0

    alike: dict[tuple[str, ...], list[str]] = {}
    for name in sorted(hosts, key=place):
        entry = hosts[name]
        row = (
            gpu_summary(entry),
            entry["driver"] or "-",
            entry["toolkit"] or "-",
            entry["verdict"],
            entry["reason"] or "",
        )
        alike.setdefault(row if len(hosts) > _MAX_ROWS else (name, *row), []).append(name)
    rows = [[names_in_short(names, 1), *row[-5:]] for row, names in alike.items()]
    titles = [
        "HOST",
        "GPUS",
        "DRIVER",
        "TOOLKIT",
        "VERDICT",
        "REASON" if any(row[-1] for row in rows) else "",
    ]
    more = [f"... and {len(rows) - _MAX_ROWS} more rows"] if len(rows) > _MAX_ROWS else []
    return columns([titles, *rows[:_MAX_ROWS]]) + more


def _divide(entry: Entry, purpose: str, is_plan: bool) -> tuple[list[dict[str, Any]], list[str]]:
    """The findings to show, and the ids of those that can wait until these are fixed."""
    findings = [f for f in entry["findings"] if f["status"] != Status.OK and "waiver" not in f]
    blocking = list(filter(is_blocking, findings))
    if is_plan and is_planned(entry):
        # The plan says what the drift comes to.
        return [finding for finding in blocking if finding["id"] not in SAID_IN_PLAN], []
    if purpose == "provision" and any(finding["kind"] in _STOPPING for finding in blocking):
        shown = blocking + [finding for finding in findings if finding["id"] == REACHABLE.id]
        return shown, [finding["id"] for finding in findings if finding not in shown]
    return findings, []


def _later(ids_by_host: Mapping[str, Sequence[str]]) -> list[str]:
    names = [name for name, ids in ids_by_host.items() if ids]
    ids = sorted({id for each in ids_by_host.values() for id in each})
    if not ids:
        return []
    text = (
        f"on {names_in_short(names, 4)}, once the above is fixed: {names_in_short(ids, 12)}. See report.html."
    )
    return textwrap.wrap(plain(text), WIDTH, initial_indent="later    ", subsequent_indent=" " * 9)


def _findings(
    hosts: Mapping[str, Entry], shown: Mapping[str, Sequence[Mapping[str, Any]]], limit: Limit
) -> list[list[str]]:
    groups: dict[tuple[bool, int, int, str], dict[tuple[str, str, str], list[Sighting]]] = {}
    for name, findings in shown.items():
        for finding in _merge_unobserved(findings):
            status = Status.BLOCKED if is_blocking(finding) else Status(finding["status"])
            place = (finding["id"] != REACHABLE.id, _STATUSES.index(status), rank_of(finding), finding["id"])
            # Hosts share a command only if each of them was given that command.
            variant = (finding["expected"], finding["found"], shlex.join(finding.get("command", ())))
            groups.setdefault(place, {}).setdefault(variant, []).append((name, finding))
    # In a first run everything dates from now, which says nothing.
    dated = any(
        f.get("since", entry["time"]) < entry["time"] for entry in hosts.values() for f in entry["findings"]
    )
    blocks = []
    for place in sorted(groups):
        commonest = sorted(groups[place].values(), key=len, reverse=True)
        blocks += [
            _describe(sightings, len(hosts) > 1, dated, limit) for sightings in commonest[:_MAX_VARIANTS]
        ]
        if rest := [name for sightings in commonest[_MAX_VARIANTS:] for name, __ in sightings]:
            blocks[-1] += labelled(
                "also on", f"{names_in_short(list(dict.fromkeys(rest)))}, with other values"
            )
    return blocks


def _merge_unobserved(findings: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Checks that one failed probe left blind are said in one finding."""
    blind: dict[str, list[str]] = {}
    for finding in findings:
        if finding["kind"] == Kind.UNOBSERVED:
            blind.setdefault(finding["why"], []).append(finding["id"])
    merged = [
        Finding(
            names_in_short(ids, 3), Status.UNKNOWN, "", f"not observed: {why}", kind=Kind.UNOBSERVED
        ).to_json()
        for why, ids in blind.items()
    ]
    return [*(finding for finding in findings if finding["kind"] != Kind.UNOBSERVED), *merged]


def _describe(sightings: Sequence[Sighting], name_hosts: bool, dated: bool, limit: Limit) -> list[str]:
    names, finding = [name for name, __ in sightings], Finding.from_json(sightings[0][1])
    if finding.command:
        finding = replace(finding, remedy=aimed_at(finding.command, limit(names)))
    lines = describe(finding, names_in_short(names) if name_hosts else "")
    new = sum(bool(sighting.get("new")) for __, sighting in sightings)
    since = min(sighting.get("since", "") for __, sighting in sightings)[:16].replace("T", " ")
    if new == len(names):
        lines[0] += "  (new)"
    elif since and dated:
        lines[0] += f"  (since {since} UTC{f'; new on {new}' if new else ''})"
    return lines


def _changes(hosts: Mapping[str, Entry]) -> list[str]:
    lines: dict[str, list[str]] = {}
    for name, entry in hosts.items():
        fixed = dict.fromkeys(f"fixed    {finding['id']}" for finding in entry["mended"])
        for line in (*fixed, *(f"changed  {change}" for change in entry["changes"])):
            lines.setdefault(line, []).append(name)
    return [plain(f"{line} on {names_in_short(names)}") for line, names in sorted(lines.items())]


def _waivers(hosts: Mapping[str, Entry]) -> list[str]:
    notes: dict[WaiverNote, list[str]] = {}
    for name, entry in hosts.items():
        for note in waiver_notes(entry):
            notes.setdefault(note, []).append(name)
    return [
        plain(f"{kind:<8} {what} on {names_in_short(names)}, {terms}")
        for (kind, what, terms, __), names in sorted(notes.items(), reverse=True)
    ]


def _skipped(names: Sequence[str]) -> list[str]:
    return [plain(f"skipped  {names_in_short(names)}: no NVIDIA GPU, and nothing is asked")] if names else []


def _shell_hint(hosts: Mapping[str, Entry]) -> list[str]:
    files = sorted({entry["shell_file"] for entry in hosts.values() if entry.get("shell_file")})
    return [plain(f"To use the tools: . {shlex.quote(file)}") for file in files[:_MAX_VARIANTS]]
