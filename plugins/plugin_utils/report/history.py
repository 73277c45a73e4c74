"""Compare each host's report entry with the other hosts and with earlier runs, and add the results to the entry."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.check import blocked, ok
from ..core.finding import OPEN, Finding, Kind, Status
from ..subjects.fleet.checks import GPU_GONE, gone_gpus, peer_findings
from ..subjects.run.checks import FAILED, REACHABLE, VARIABLES
from .entry import Entry, update_verdict

# These checks never report `ok`. Their findings count as fixed when a later survey of the host succeeds.
_FIXED_BY_A_SURVEY = (REACHABLE.id, VARIABLES.id, FAILED.id)
_MAX_DESIRED_STATES = 3


def _was_surveyed(entry: Entry) -> bool:
    return entry["verdict"] != "unreachable" and all(f["id"] != VARIABLES.id for f in entry["findings"])


def _last_surveyed(past: Sequence[Entry]) -> Entry | None:
    return next(filter(_was_surveyed, past), None)


def _last_with_gpus(past: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in past if entry["gpus"] is not None), None)


def entries_to_keep(past: Sequence[Entry]) -> list[Entry]:
    """Return the earlier entries of a host that later runs need for comparison. `past` is sorted newest first."""
    newest: dict[str | None, Entry] = {}
    for entry in filter(_was_surveyed, past):
        newest.setdefault(entry.get("asked"), entry)
    needed = (past[0], _last_with_gpus(past), *list(newest.values())[:_MAX_DESIRED_STATES])
    return [entry for entry in past if any(entry is one for one in needed)]


def add_context(
    hosts: Mapping[str, Entry],
    histories: Mapping[str, Sequence[Entry]],
    others: Mapping[str, Entry],
    is_provision: bool = False,
) -> None:
    """Compare each host with its earlier entries and with other hosts, and add the results to the host's entry.

    `histories` has each host's earlier entries, newest first. `others` has the hosts that were not part of this run.
    """
    for name, entry in hosts.items():
        if (before := _last_with_gpus(histories.get(name, ()))) and entry["gpus"] is not None:
            _compare_hardware(entry, before)
        elif before:
            entry["last_known"] = {key: before[key] for key in ("time", "driver", "toolkit", "gpus")}
    compare_with_peers(hosts, others)
    for name, entry in hosts.items():
        _date_findings(entry, histories.get(name, ()))
        _note_fixes(entry, histories.get(name, ()), is_provision)


def compare_with_peers(hosts: Mapping[str, Entry], others: Mapping[str, Entry] | None = None) -> None:
    """Add findings for hosts that differ from the other hosts of their group.

    The new findings replace the findings of any earlier comparison, which may have included only some of the hosts.
    """
    dated: dict[tuple[Any, ...], dict[str, Any]] = {}
    for name, entry in hosts.items():
        dated |= {(name, f["id"], *f["faults"]): f for f in entry["findings"] if f.get("kind") == Kind.PEERS}
        entry["findings"] = [finding for finding in entry["findings"] if not _is_peer_finding(finding)]
    for name, finding in peer_findings({**(others or {}), **hosts}):
        if name in hosts:
            before = {} if finding.status is Status.OK else dated.get((name, finding.id, *finding.faults), {})
            hosts[name]["findings"].append({**before, **finding.to_json()})
    for entry in hosts.values():
        update_verdict(entry)


def _is_peer_finding(finding: Mapping[str, Any]) -> bool:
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
        finding = (blocked if gone else ok)("all GPUs that earlier runs saw", faults, gpus=addresses)
        entry["findings"].append(GPU_GONE.complete(finding).to_json())


def _finding_keys(finding: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Return a key for each GPU of the finding, so that the same fault on another GPU counts as new."""
    return [(finding["id"], finding["status"], gpu) for gpu in Finding.from_json(finding).indexes or [""]]


def _last_with_same_desired_state(entry: Entry, past: Sequence[Entry]) -> Entry | None:
    """Return the host's newest surveyed entry that was checked against the same desired state as `entry`.

    An old entry that does not record its desired state counts as a match.
    """
    return _last_surveyed([old for old in past if old.get("asked") in (entry.get("asked"), None)])


def _findings_before(surveyed: Entry | None, past: Sequence[Entry]) -> list[dict[str, Any]]:
    """Return the earlier findings that the current findings are compared with.

    A run in which the host or its driver did not respond must not make a finding look fixed or new, so older findings
    are used for such a run.
    """
    before = [*surveyed["findings"]] if surveyed else []
    if surveyed and (with_gpus := _last_with_gpus(past)):
        unseen = {f["id"] for f in before if f.get("kind") == Kind.UNOBSERVED} | {GPU_GONE.id}
        before += [finding for finding in with_gpus["findings"] if finding["id"] in unseen]
    return before + [finding for old in past[:1] if not _was_surveyed(old) for finding in old["findings"]]


def _date_findings(entry: Entry, past: Sequence[Entry]) -> None:
    """Set `since` and `new` on each finding that is not ok.

    A run with different variables does not reset the `since` time of the findings of the regular runs.
    """
    same = _last_with_same_desired_state(entry, past)
    since: dict[tuple[str, str, str], str] = {}
    for finding in (*_findings_before(same, past), *_findings_before(_last_surveyed(past), past)):
        for key in _finding_keys(finding) if finding["status"] != Status.OK else ():
            since.setdefault(key, finding.get("since") or past[0]["time"])
    for finding in entry["findings"]:
        if finding["status"] != Status.OK:
            finding["since"] = min(since.get(key, str(entry["time"])) for key in _finding_keys(finding))
            finding["new"] = bool(past) and any(key not in since for key in _finding_keys(finding))
    if past:
        entry["compared_with"] = (same or past[0])["time"]


def _note_fixes(entry: Entry, past: Sequence[Entry], is_provision: bool) -> None:
    """Store in entry["mended"] the earlier findings that are now fixed.

    A finding counts as fixed only if the host has changed, and not if only the desired state has changed.
    """
    statuses: dict[str, set[str]] = {}
    for finding in entry["findings"]:
        statuses.setdefault(finding["id"], set()).add(finding["status"])
    same = _last_with_same_desired_state(entry, past)
    before = _findings_before(same, past)
    if is_provision and not same:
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


def as_earlier_state(entry: Entry) -> Entry:
    """Return a host's last known entry for the report of a run that did not include the host.

    Nothing in the returned entry is marked as new, fixed or changed.
    """
    findings = [{**finding, "new": False} if "new" in finding else finding for finding in entry["findings"]]
    return {**entry, "from_earlier_run": True, "findings": findings, "mended": [], "changes": []}
