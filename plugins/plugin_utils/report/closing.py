"""Write the reports at the end of a run, from the results that were saved for each host."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ..core.check import blocked, unknown
from ..core.writing import write_files
from ..subjects.run.checks import FAILED, REACHABLE
from .commands import Rerun
from .entry import Entry, minimal_entry, open_findings
from .files import METRICS, Report, json_file, new_report, renderings, terminal_files
from .history import add_context, as_earlier_state
from .last_states import AddressOf, LastStates
from .store import CHANGE_IN_PROGRESS, FAILING, SKIPPED, Run

# If audits run every night, the last audit is never older than this.
_MAX_NIGHTLY_AGE = timedelta(hours=25)


def _time(entry: Entry) -> datetime:
    return datetime.fromisoformat(entry["time"])


def _is_what_if(settings: Mapping[str, Any], histories: Iterable[Sequence[Entry]]) -> bool:
    """Return True if the run is an experiment that must not update the history.

    A --check run is always an experiment, and a real provision run never is. Any other run is an experiment if it sets
    a variable with -e that a recent run did not set. The use of -e alone does not make a run an experiment, because
    some users pass their variables with -e in every run.
    """
    if settings["purpose"] in ("check", "provision"):
        return bool(settings["purpose"] == "check")
    given = set(settings["overrides"])
    recent = (past[0] for past in histories if datetime.now(UTC) - _time(past[0]) < _MAX_NIGHTLY_AGE)
    return bool(given) and any(not given <= set(entry.get("overrides", given)) for entry in recent)


def _entries_of(
    run: Run, settings: Mapping[str, Any], hosts: Iterable[str], address_of: AddressOf
) -> dict[str, Entry]:
    entries = run.entries()
    no_answer = REACHABLE.complete(unknown("an answer", "its survey broke off; see Ansible's output"))
    for name in set(hosts) - entries.keys():
        entries[name] = minimal_entry("unreachable", [no_answer]) | {"address": address_of(name)}
    for name in run.marked(CHANGE_IN_PROGRESS):
        lost = FAILED.complete(blocked("a completed run", "the connection was lost during a change"))
        entries[name]["findings"].append(lost.to_json())
    return {name: {**entry, "overrides": settings["overrides"]} for name, entry in entries.items()}


def write_reports(
    run: Run, settings: Mapping[str, Any], hosts: Iterable[str], address_of: AddressOf, final: bool = False
) -> Report:
    """Write the reports, and return the report of this run's hosts.

    The run's folder gets the report of this run's hosts. The report folder gets the report of all hosts in the
    inventory.
    """
    skipped = run.marked(SKIPPED)
    entries = _entries_of(run, settings, set(hosts) - skipped, address_of)
    with run.lock_reports():
        last, fleet = LastStates.read(run, settings["inventory"]), set(run.inventory_hosts()) - skipped
        histories = last.histories(entries)
        is_what_if = _is_what_if(settings, histories.values())
        # These are the hosts that another run surveyed later than this run did.
        superseded = {name for name, past in histories.items() if _time(past[0]) > _time(entries[name])}
        superseded = superseded if run.began_before(last.path) else set()
        left_out = {name: last.last_entry(name, address_of) for name in fleet - entries.keys()}
        others = {name: as_earlier_state(entry) for name, entry in left_out.items() if entry}
        newer = {name: as_earlier_state(histories.pop(name)[0]) for name in superseded}
        add_context(entries, histories, others, settings["purpose"] == "provision")
        for name, entry in entries.items():
            Rerun(**settings["rerun"]).complete_commands(name, entry)
            if is_what_if:
                entry["mended"] = []
        report = new_report(settings["purpose"], entries, final) | ({"what_if": True} if is_what_if else {})
        report["skipped"] = sorted(skipped)
        write_files(run.path, terminal_files(report, run.path) | json_file(report))
        fleet_report = {**report, "hosts": dict(sorted((entries | others | newer).items()))}
        files = renderings(fleet_report, run.path) | json_file(fleet_report)
        # Write the host lists for --limit into the run's folder, so that they are deleted together with that folder.
        write_files(run.path, {name: files.pop(name) for name in list(files) if "/" in name})
        if is_what_if and (run.reports / METRICS).exists():
            del files[METRICS]
        write_files(run.reports, files)
        if final and not is_what_if:
            last.save({name: entry for name, entry in entries.items() if name not in superseded}, fleet)
    return report


def needs_attention(entry: Entry) -> bool:
    return entry["verdict"] == "unreachable" or bool(open_findings(entry))


def failing_hosts(run: Run, report: Report) -> list[str]:
    marked = run.marked(FAILING) | run.marked(CHANGE_IN_PROGRESS)
    return [
        name
        for name, entry in report["hosts"].items()
        if name in marked
        or entry["verdict"] == "unreachable"
        or (report["purpose"] == "audit" and needs_attention(entry))
    ]
