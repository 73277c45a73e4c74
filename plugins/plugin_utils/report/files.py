"""Read report.json, and produce the text of each report file (JSON, text, HTML, JUnit and Prometheus)."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...module_utils import formats
from ..core.errors import UserError
from ..stored import report as shapes
from ..stored.files import read_json
from .entry import Entry, entry_with_defaults
from .html import render_html
from .junit import render_junit
from .limits import Limits
from .prometheus import render_prometheus
from .store import Run
from .terminal import render_terminal

Report = dict[str, Any]

METRICS = "debuglab.prom"
MAX_REPORT_MIB = 512


def new_report(purpose: str, hosts: Mapping[str, Entry], finished: bool = True) -> Report:
    return {
        "format": formats.REPORT,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "purpose": purpose,
        "finished": finished,
        "hosts": dict(sorted(hosts.items())),
    }


def terminal_files(report: Report, folder: Path) -> dict[str, str]:
    """Return report.txt, and the host list files that the commands in report.txt read from `folder`."""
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
    """Load a report from a report folder, a run's folder or a report.json file. Missing keys get default values."""
    path = place / "report.json" if place.is_dir() else place
    if not path.is_file():
        raise UserError(f"there is no {path}")
    if path.stat().st_size > MAX_REPORT_MIB << 20:
        raise UserError(f"{path} is larger than {MAX_REPORT_MIB} MiB, which is the size limit for a report")
    report = {
        **new_report("audit", {}),
        **read_json(path, formats.REPORT, shapes.Report, "a debuglab report"),
    }
    time = datetime.fromisoformat(report["time"])
    return {
        **report,
        "hosts": {name: entry_with_defaults(entry, time) for name, entry in report["hosts"].items()},
    }


def earlier_reports(run: Run) -> Iterator[Report]:
    """Yield the reports of earlier finished runs, newest first. A damaged report is skipped and causes no error."""
    for folder in run.earlier():
        try:
            report = load_report(folder)
        except (UserError, OSError):
            continue
        if report["finished"]:
            yield report
