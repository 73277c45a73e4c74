"""A report as files: reading report.json, and the text of it and of its renderings."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..model.finding import Finding
from ..stored import FORMAT, read_json
from .entry import Entry, bare_entry
from .html import render_html
from .junit import render_junit
from .prometheus import render_prometheus
from .store import Run
from .terminal import VERDICTS, render_terminal

Report = dict[str, Any]

LARGEST_REPORT_MIB = 512


def new_report(purpose: str, hosts: Mapping[str, Entry], finished: bool = True) -> Report:
    return {
        "format": FORMAT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "purpose": purpose,
        "finished": finished,
        "hosts": dict(sorted(hosts.items())),
    }


def renderings(report: Report) -> dict[str, str]:
    return {
        "report.txt": render_terminal(report),
        "report.html": render_html(report),
        "junit.xml": render_junit(report),
        "debuglab.prom": render_prometheus(report),
    }


def report_files(report: Report) -> dict[str, str]:
    return {**renderings(report), "report.json": json.dumps(report) + "\n"}


def load_report(place: Path) -> Report:
    """From a report folder, a run's folder, or the file itself. Keys that it lacks get their defaults."""
    path = place / "report.json" if place.is_dir() else place
    if not path.is_file():
        raise UserError(f"there is no {path}")
    if path.stat().st_size > LARGEST_REPORT_MIB << 20:
        raise UserError(f"{path} is larger than the {LARGEST_REPORT_MIB} MiB that a report may have")
    report = {**new_report("audit", {}), "hosts": None, **read_json(path)}
    try:
        time = datetime.fromisoformat(report["time"])
        report["hosts"] = {name: _whole(entry, time) for name, entry in report["hosts"].items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is not a debuglab report: {error!r}") from error
    return report


def _whole(entry: Entry, time: datetime) -> Entry:
    if entry["verdict"] not in VERDICTS:
        raise ValueError(f"no such verdict: {entry['verdict']}")
    for finding in entry["findings"]:
        if not all(isinstance(value, str) for value in Finding.from_json(finding).to_json().values()):
            raise TypeError(f"the finding {finding['id']} holds something that is not text")
    return {**bare_entry("", (), time), **entry}


def earlier_reports(run: Run) -> Iterator[Report]:
    """Newest first. One that is damaged costs its history, not this run."""
    for folder in run.earlier():
        try:
            report = load_report(folder)
        except (UserError, OSError):
            continue
        if report["finished"]:
            yield report
