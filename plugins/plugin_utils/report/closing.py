"""From the entries that a run's hosts left to the run's report."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ..core.check import blocked, unknown
from ..core.stored import write_files
from ..subjects.run.checks import FAILED, REACHABLE
from .commands import Rerun
from .entry import Entry, bare_entry, open_findings
from .files import METRICS, Report, json_file, new_report, renderings, terminal_files
from .history import add_context, as_left_out
from .last_states import AddressOf, LastStates
from .store import FAILING, SKIPPED, UNDER_WAY, Run

# A nightly audit is this old at most.
_A_NIGHT = timedelta(hours=25)


def _time(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry["time"])


def _is_what_if(settings: Mapping[str, Any], pasts: Iterable[Sequence[Entry]]) -> bool:
    """Some sites always give their variables with -e. Such a run is an experiment only beside runs that don't."""
    if settings["purpose"] in ("check", "provision"):
        return bool(settings["purpose"] == "check")
    given = set(settings["overrides"])
    recent = (past[0] for past in pasts if datetime.now(UTC) - _time(past[0]) < _A_NIGHT)
    return bool(given) and any(not given <= set(entry.get("overrides", given)) for entry in recent)


def _entries_of(
    run: Run, settings: Mapping[str, Any], hosts: Iterable[str], address_of: AddressOf
) -> dict[str, Entry]:
    entries = run.entries()
    silence = REACHABLE.complete(unknown("an answer", "its survey broke off; see Ansible's output"))
    for name in set(hosts) - entries.keys():
        entries[name] = bare_entry("unreachable", [silence]) | {"address": address_of(name)}
    for name in run.marked(UNDER_WAY):
        lost = FAILED.complete(blocked("a run to its end", "the connection was lost during a change"))
        entries[name]["findings"].append(lost.to_json())
    return {name: {**entry, "overrides": settings["overrides"]} for name, entry in entries.items()}


def write_reports(
    run: Run, settings: Mapping[str, Any], hosts: Iterable[str], address_of: AddressOf, final: bool = False
) -> Report:
    """The run's folder gets the report of its hosts, which is returned. The report folder gets the fleet's."""
    skipped = run.marked(SKIPPED)
    entries = _entries_of(run, settings, set(hosts) - skipped, address_of)
    with run.alone():
        last, fleet = LastStates.read(run, settings["inventory"]), set(run.inventory_hosts()) - skipped
        pasts = last.pasts(entries)
        is_what_if = _is_what_if(settings, pasts.values())
        # Another run has seen these hosts since this one did.
        overtaken = {name for name, past in pasts.items() if _time(past[0]) > _time(entries[name])}
        overtaken = overtaken if run.began_before(last.path) else set()
        left_out = {name: last.last_of(name, address_of) for name in fleet - entries.keys()}
        others = {name: as_left_out(entry) for name, entry in left_out.items() if entry}
        newer = {name: as_left_out(pasts.pop(name)[0]) for name in overtaken}
        add_context(entries, pasts, others, settings["purpose"] == "provision")
        for name, entry in entries.items():
            Rerun(**settings["rerun"]).aim_commands(name, entry)
            if is_what_if:
                entry["mended"] = []
        report = new_report(settings["purpose"], entries, final) | ({"what_if": True} if is_what_if else {})
        report["skipped"] = sorted(skipped)
        write_files(run.path, terminal_files(report, run.path) | json_file(report))
        whole = {**report, "hosts": dict(sorted((entries | others | newer).items()))}
        files = renderings(whole, run.path) | json_file(whole)
        # Lists of hosts go with the run, so that they are thrown away with it.
        write_files(run.path, {name: files.pop(name) for name in list(files) if "/" in name})
        if is_what_if and (run.reports / METRICS).exists():
            del files[METRICS]
        write_files(run.reports, files)
        if final and not is_what_if:
            last.save({name: entry for name, entry in entries.items() if name not in overtaken}, fleet)
    return report


def needs_attention(entry: Entry) -> bool:
    return entry["verdict"] == "unreachable" or bool(open_findings(entry))


def failing_hosts(run: Run, report: Report) -> list[str]:
    marked = run.marked(FAILING) | run.marked(UNDER_WAY)
    return [
        name
        for name, entry in report["hosts"].items()
        if name in marked
        or entry["verdict"] == "unreachable"
        or (report["purpose"] == "audit" and needs_attention(entry))
    ]
