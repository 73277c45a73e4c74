"""A report as files: reading report.json, and the text of it and of its renderings."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...module_utils import formats
from ..core.errors import UserError
from ..stored import report as shapes
from ..stored.files import read_json
from .entry import Entry, whole_entry
from .html import render_html
from .junit import render_junit
from .limits import Limits
from .prometheus import render_prometheus
from .store import Run
from .terminal import render_terminal

Report = dict[str, Any]

METRICS = "debuglab.prom"
LARGEST_REPORT_MIB = 512


def new_report(purpose: str, hosts: Mapping[str, Entry], finished: bool = True) -> Report:
    return {
        "format": formats.REPORT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "purpose": purpose,
        "finished": finished,
        "hosts": dict(sorted(hosts.items())),
    }


def terminal_files(report: Report, folder: Path) -> dict[str, str]:
    """report.txt, and the lists of hosts that its commands expect to find in `folder`."""
    limits = Limits(folder)
    return {"report.txt": render_terminal(report, limits.pattern), **limits.files}


def renderings(report: Report, folder: Path) -> dict[str, str]:
    return {
        **terminal_files(report, folder),
        "report.html": render_html(report),
        "junit.xml": render_junit(report),
        METRICS: render_prometheus(report),
    }


def json_file(report: Report) -> dict[str, str]:
    return {"report.json": json.dumps(report) + "\n"}


def load_report(place: Path) -> Report:
    """From a report folder, a run's folder, or the file itself. Keys that it lacks get their defaults."""
    path = place / "report.json" if place.is_dir() else place
    if not path.is_file():
        raise UserError(f"there is no {path}")
    if path.stat().st_size > LARGEST_REPORT_MIB << 20:
        raise UserError(f"{path} is larger than the {LARGEST_REPORT_MIB} MiB that a report may have")
    report = {
        **new_report("audit", {}),
        **read_json(path, formats.REPORT, shapes.Report, "a debuglab report"),
    }
    time = datetime.fromisoformat(report["time"])
    return {**report, "hosts": {name: whole_entry(entry, time) for name, entry in report["hosts"].items()}}


def earlier_reports(run: Run) -> Iterator[Report]:
    """Newest first. One that is damaged costs its history, not this run."""
    for folder in run.earlier():
        try:
            report = load_report(folder)
        except (UserError, OSError):
            continue
        if report["finished"]:
            yield report
