"""What a run adds to its hosts' entries by looking at their peers and at earlier runs."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..checks.fleet import GPU_GONE, gone_gpus, odd_ones_out
from ..checks.registry import blocked, ok
from ..checks.run import FAILED, REACHABLE, VARIABLES
from ..model.finding import OPEN, Status
from .entry import Entry, settle

# These have no `ok` finding: a survey that goes through is their cure.
_MENDED_BY_A_SURVEY = (REACHABLE.id, VARIABLES.id, FAILED.id)


def _was_surveyed(entry: Entry) -> bool:
    return entry["verdict"] != "unreachable" and all(f["id"] != VARIABLES.id for f in entry["findings"])


def _pasts(hosts: Mapping[str, Entry], earlier: Iterable[Mapping[str, Any]]) -> dict[str, list[Entry]]:
    """Each host's entries, newest first, back to one that saw its GPUs. A run may have left it out."""
    pasts: dict[str, list[Entry]] = {name: [] for name in hosts}
    sought = set(hosts)
    for report in earlier:
        for name in sought & report["hosts"].keys():
            pasts[name].append(report["hosts"][name])
            if pasts[name][-1]["gpus"] is not None or hosts[name]["gpus"] is None:
                sought.remove(name)
        if not sought:
            break
    return pasts


def add_context(hosts: Mapping[str, Entry], earlier: Iterable[Mapping[str, Any]]) -> None:
    """`earlier` are reports, newest first; they are read only as far as need be."""
    pasts = _pasts(hosts, earlier)
    for name, entry in hosts.items():
        if pasts[name] and pasts[name][-1]["gpus"] is not None and entry["gpus"] is not None:
            _compare_hardware(entry, pasts[name][-1])
    compare_with_peers(hosts)
    for name, entry in hosts.items():
        _date_findings(entry, pasts[name])


def compare_with_peers(hosts: Mapping[str, Entry]) -> None:
    """Replaces any earlier comparison, which a slice of the fleet may have made."""
    dated: dict[tuple[str, ...], dict[str, Any]] = {}
    for name, entry in hosts.items():
        dated |= {(name, f["id"], f["found"], f["status"]): f for f in entry["findings"] if _is_of_peers(f)}
        entry["findings"] = [finding for finding in entry["findings"] if not _is_of_peers(finding)]
    for name, finding in odd_ones_out(hosts):
        before = dated.get((name, finding.id, finding.found, finding.status), {})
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
        found = "; ".join(f"{gpu['name']} at {gpu['bus_id']} is gone" for gpu in gone) or "none is gone"
        finding = (blocked if gone else ok)("the GPUs of earlier runs", found)
        entry["findings"].append(GPU_GONE.complete(finding).to_json())


def _date_findings(entry: Entry, past: list[Entry]) -> None:
    """A night on which the host was down neither mends a finding nor makes it new."""
    last_surveyed = next(filter(_was_surveyed, past), None)
    before = [finding for old in (last_surveyed, *past[:1]) if old for finding in old["findings"]]
    since = {
        (f["id"], f["status"]): f.get("since") or past[0]["time"] for f in before if f["status"] != Status.OK
    }
    statuses: dict[str, set[str]] = {}
    for finding in entry["findings"]:
        statuses.setdefault(finding["id"], set()).add(finding["status"])
        if finding["status"] != Status.OK:
            finding["since"] = since.get((finding["id"], finding["status"]), entry["time"])
            finding["new"] = bool(past) and (finding["id"], finding["status"]) not in since

    def is_mended(finding: Mapping[str, Any]) -> bool:
        if finding["id"] in _MENDED_BY_A_SURVEY:
            return finding["id"] not in statuses and _was_surveyed(entry)
        return finding["status"] in OPEN and statuses.get(finding["id"]) == {Status.OK}

    mended = {(f["id"], f["found"]): None for f in before if is_mended(f)}
    entry["mended"] = [{"id": id, "found": found} for id, found in mended]
