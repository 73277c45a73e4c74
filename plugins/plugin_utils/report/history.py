"""What a run adds to its hosts' entries by looking at their peers and at earlier runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.check import blocked, ok
from ..core.finding import OPEN, Finding, Kind, Status
from ..subjects.fleet.checks import GPU_GONE, gone_gpus, odd_ones_out
from ..subjects.run.checks import FAILED, REACHABLE, VARIABLES
from .entry import Entry, settle

# These have no `ok` finding: a survey that goes through is their cure.
_FIXED_BY_A_SURVEY = (REACHABLE.id, VARIABLES.id, FAILED.id)
_MAX_DESIRED_STATES = 3


def _was_surveyed(entry: Entry) -> bool:
    return entry["verdict"] != "unreachable" and all(f["id"] != VARIABLES.id for f in entry["findings"])


def _last_surveyed(past: Sequence[Entry]) -> Entry | None:
    return next(filter(_was_surveyed, past), None)


def _last_with_gpus(past: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in past if entry["gpus"] is not None), None)


def worth_keeping(past: Sequence[Entry]) -> list[Entry]:
    """Of a host's entries, newest first, those that a later run compares itself with."""
    newest: dict[str | None, Entry] = {}
    for entry in filter(_was_surveyed, past):
        newest.setdefault(entry.get("asked"), entry)
    needed = (past[0], _last_with_gpus(past), *list(newest.values())[:_MAX_DESIRED_STATES])
    return [entry for entry in past if any(entry is one for one in needed)]


def add_context(
    hosts: Mapping[str, Entry],
    pasts: Mapping[str, Sequence[Entry]],
    others: Mapping[str, Entry],
    has_changed_them: bool = False,
) -> None:
    """`pasts` has each host's earlier entries, newest first. `others` are peers that this run left out."""
    for name, entry in hosts.items():
        if (before := _last_with_gpus(pasts.get(name, ()))) and entry["gpus"] is not None:
            _compare_hardware(entry, before)
        elif before:
            entry["last_known"] = {key: before[key] for key in ("time", "driver", "toolkit", "gpus")}
    compare_with_peers(hosts, others)
    for name, entry in hosts.items():
        _date_findings(entry, pasts.get(name, ()))
        _note_fixes(entry, pasts.get(name, ()), has_changed_them)


def compare_with_peers(hosts: Mapping[str, Entry], others: Mapping[str, Entry] | None = None) -> None:
    """Replaces any earlier comparison, which a slice of the fleet may have made."""
    dated: dict[tuple[Any, ...], dict[str, Any]] = {}
    for name, entry in hosts.items():
        dated |= {(name, f["id"], *f["faults"]): f for f in entry["findings"] if f.get("kind") == Kind.PEERS}
        entry["findings"] = [finding for finding in entry["findings"] if not _is_of_peers(finding)]
    for name, finding in odd_ones_out({**(others or {}), **hosts}):
        if name in hosts:
            before = {} if finding.status is Status.OK else dated.get((name, finding.id, *finding.faults), {})
            hosts[name]["findings"].append({**before, **finding.to_json()})
    for entry in hosts.values():
        settle(entry)


def _is_of_peers(finding: Mapping[str, Any]) -> bool:
    return str(finding["id"]).startswith("fleet.")


def _compare_hardware(entry: Entry, before: Entry) -> None:
    entry["changes"] = [
        f"{key} {before[key] or 'none'} -> {entry[key] or 'none'}"
        for key in ("driver", "toolkit")
        if before[key] != entry[key]
    ]
    entry["gone_gpus"] = gone = gone_gpus(entry, before)
    entry["findings"] = [finding for finding in entry["findings"] if finding["id"] != GPU_GONE.id]
    if gone or entry["gpus"]:
        faults = [f"{gpu['name']} at {gpu['bus_id']} is gone" for gpu in gone] or ["none is gone"]
        addresses = [gpu["bus_id"] for gpu in gone]
        finding = (blocked if gone else ok)("the GPUs of earlier runs", faults, gpus=addresses)
        entry["findings"].append(GPU_GONE.complete(finding).to_json())


def _places(finding: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """A fault on one more GPU is a new one."""
    return [(finding["id"], finding["status"], gpu) for gpu in Finding.from_json(finding).indexes or [""]]


def _last_asked_the_same(entry: Entry, past: Sequence[Entry]) -> Entry | None:
    """An entry that does not say what was asked counts as the same."""
    return _last_surveyed([old for old in past if old.get("asked") in (entry.get("asked"), None)])


def _findings_before(surveyed: Entry | None, past: Sequence[Entry]) -> list[dict[str, Any]]:
    """A night on which the host or its driver was down neither fixes a finding nor makes it new."""
    before = [*surveyed["findings"]] if surveyed else []
    if surveyed and (with_gpus := _last_with_gpus(past)):
        unseen = {f["id"] for f in before if f.get("kind") == Kind.UNOBSERVED} | {GPU_GONE.id}
        before += [finding for finding in with_gpus["findings"] if finding["id"] in unseen]
    return before + [finding for old in past[:1] if not _was_surveyed(old) for finding in old["findings"]]


def _date_findings(entry: Entry, past: Sequence[Entry]) -> None:
    """A run with other variables does not break the age of what the usual runs find."""
    same = _last_asked_the_same(entry, past)
    since: dict[tuple[str, str, str], str] = {}
    for finding in (*_findings_before(same, past), *_findings_before(_last_surveyed(past), past)):
        for place in _places(finding) if finding["status"] != Status.OK else ():
            since.setdefault(place, finding.get("since") or past[0]["time"])
    for finding in entry["findings"]:
        if finding["status"] != Status.OK:
            finding["since"] = min(since.get(place, str(entry["time"])) for place in _places(finding))
            finding["new"] = bool(past) and any(place not in since for place in _places(finding))
    if past:
        entry["compared_with"] = (same or past[0])["time"]


def _note_fixes(entry: Entry, past: Sequence[Entry], has_changed_it: bool) -> None:
    """A finding is fixed when the host has changed, and not when something else is asked of it."""
    statuses: dict[str, set[str]] = {}
    for finding in entry["findings"]:
        statuses.setdefault(finding["id"], set()).add(finding["status"])
    same = _last_asked_the_same(entry, past)
    before = _findings_before(same, past)
    if has_changed_it and not same:
        passed = {(finding["id"], finding["expected"]) for finding in entry["findings"]}
        before += [
            f for f in _findings_before(_last_surveyed(past), past) if (f["id"], f["expected"]) in passed
        ]

    def is_fixed(finding: Mapping[str, Any]) -> bool:
        if finding["id"] in _FIXED_BY_A_SURVEY:
            return finding["id"] not in statuses and _was_surveyed(entry)
        was_open = finding["status"] in OPEN or finding.get("doubt", False)
        return was_open and statuses.get(finding["id"]) == {Status.OK}

    fixed = {(f["id"], f["found"]): None for f in before if is_fixed(f)}
    entry["mended"] = [{"id": id, "found": found} for id, found in fixed]


def as_left_out(entry: Entry) -> Entry:
    """A host's last state, in the report of a run that did not see it. Nothing is new or fixed in that."""
    findings = [{**finding, "new": False} if "new" in finding else finding for finding in entry["findings"]]
    return {**entry, "from_earlier_run": True, "findings": findings, "mended": [], "changes": []}
