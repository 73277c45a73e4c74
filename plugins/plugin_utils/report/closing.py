"""From the entries that a run's hosts left to the run's report."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..checks.registry import blocked, unknown
from ..checks.run import FAILED, REACHABLE
from ..model.remedy import aimed_at, is_command
from ..rollout import FAILING, UNDER_WAY
from ..stored import write_files
from .entry import Entry, bare_entry, open_findings
from .files import Report, earlier_reports, new_report, report_files
from .history import add_context
from .store import Run


def write_reports(run: Run, settings: Mapping[str, Any], hosts: Iterable[str], final: bool = False) -> Report:
    entries = run.entries()
    silence = REACHABLE.complete(unknown("an answer", "its survey broke off; see Ansible's output"))
    entries |= {name: bare_entry("unreachable", [silence]) for name in hosts if name not in entries}
    for name in run.marked(UNDER_WAY):
        lost = FAILED.complete(blocked("a run to its end", "the connection was lost during a change"))
        entries[name]["findings"].append(lost.to_json())
    add_context(entries, earlier_reports(run))
    for name, entry in entries.items():
        aim_commands(name, entry, settings["inventory"])
    report = new_report(settings["purpose"], entries, final)
    files = report_files(report)
    write_files(run.path, {name: files[name] for name in ("report.txt", "report.json")})
    write_files(run.reports, files)
    return report


def aim_commands(name: str, entry: Entry, inventory_options: str) -> None:
    """Make each remedy that is a command one that can be pasted as it is."""
    for finding in entry["findings"]:
        if is_command(finding["remedy"]):
            command = finding["remedy"]
            if not Path("provision.yml").exists():
                command = command.replace(" provision.yml", " debuglab.cuda.provision")
            finding["remedy"] = aimed_at(command + inventory_options, name)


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
