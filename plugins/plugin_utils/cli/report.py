"""debuglab report"""

import argparse
from pathlib import Path

from ..errors import UserError
from ..report.closing import needs_attention
from ..report.files import Report, load_report, renderings, report_files
from ..report.history import add_context, compare_with_peers
from ..report.rejudge import judge_saved_surveys
from ..stored import write_files
from . import ALL_WELL, HAS_FINDINGS, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="+",
        type=Path,
        metavar="DIR",
        help="a report folder or a kept run; several are merged",
    )
    parser.add_argument("--since", type=Path, metavar="DIR", help="say what is new and mended since this run")
    parser.add_argument("--judge", action="store_true", help="judge each host's last survey again")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write all files here; by default, the renderings go into DIR"
    )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.out and (arguments.judge or len(arguments.folders) > 1):
        raise UserError("this makes a new report: say where with --out DIR")
    report = _merge([(judge_saved_surveys if arguments.judge else load_report)(f) for f in arguments.folders])
    if arguments.since:
        add_context(report["hosts"], [load_report(arguments.since)])
    files = report_files(report) if arguments.out else renderings(report)
    (first, *_) = arguments.folders
    write_files(arguments.out or (first if first.is_dir() else first.parent), files)
    say(files["report.txt"].removesuffix("\n"))
    return HAS_FINDINGS if any(map(needs_attention, report["hosts"].values())) else ALL_WELL


def _merge(reports: list[Report]) -> Report:
    """A host that is in several keeps its newest entry."""
    if len(reports) == 1:
        return reports[0]
    oldest_first = sorted(reports, key=lambda report: report["time"])
    hosts = {name: entry for report in oldest_first for name, entry in report["hosts"].items()}
    compare_with_peers(hosts)
    finished = all(report["finished"] for report in reports)
    return {**oldest_first[-1], "finished": finished, "hosts": dict(sorted(hosts.items()))}
