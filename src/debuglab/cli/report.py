"""The `debuglab report` command shows, merges and compares the reports of earlier runs."""

import argparse
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.writing import replace_file, write_files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.bug import bug_archive
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.closing import needs_attention
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.files import (
    Report,
    json_file,
    load_report,
    renderings,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.history import (
    add_context,
    compare_with_peers,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.rejudge import judge_saved_surveys
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.text import plain

from . import ALL_WELL, HAS_FINDINGS, say, version


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="+",
        type=Path,
        metavar="DIR",
        help="a report folder, or the folder of one earlier run in it; several folders are merged",
    )
    parser.add_argument(
        "--since",
        type=Path,
        metavar="DIR",
        help="show which problems are new and which are fixed since the run in DIR",
    )
    parser.add_argument(
        "--judge", action="store_true", help="run the checks again on each host's saved survey"
    )
    parser.add_argument(
        "--bug", action="store_true", help="create a zip file that you can attach to a bug report"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="write the report files to this folder (default: the report folder that was read)",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.bug:
        return _pack(arguments)
    if not arguments.out and (arguments.judge or len(arguments.folders) > 1):
        raise UserError("--judge and merging create a new report: choose a folder for it with --out DIR")
    report = _merge([(judge_saved_surveys if arguments.judge else load_report)(f) for f in arguments.folders])
    if arguments.since:
        pasts = {name: [entry] for name, entry in load_report(arguments.since)["hosts"].items()}
        add_context(report["hosts"], pasts, {})
    (first, *__) = arguments.folders
    folder = arguments.out or (first if first.is_dir() else first.parent)
    files = renderings(report, folder) | (json_file(report) if arguments.out else {})
    write_files(folder, files)
    say(files["report.txt"].removesuffix("\n"))
    return HAS_FINDINGS if any(map(needs_attention, report["hosts"].values())) else ALL_WELL


def _pack(arguments: argparse.Namespace) -> int:
    if arguments.judge or arguments.since or len(arguments.folders) > 1:
        raise UserError("--bug takes one folder, and no other option but --out")
    archive, names = bug_archive(arguments.folders[0], version())
    path = (arguments.out or arguments.folders[0]) / "debuglab-bug.zip"
    replace_file(path, archive, is_private=True)
    say("\n".join([f"{path} holds:", *(f"  {plain(name)}" for name in names)]))
    say(
        "The zip file holds no secrets, but it does hold names and addresses. "
        "Read the zip file's contents before you send it."
    )
    return ALL_WELL


def _merge(reports: list[Report]) -> Report:
    """Merge the reports. If a host is in several reports, keep its newest entry."""
    if len(reports) == 1:
        return reports[0]
    oldest_first = sorted(reports, key=lambda report: report["time"])
    entries = [item for report in oldest_first for item in report["hosts"].items()]
    hosts = dict(sorted(entries, key=lambda item: item[1]["time"]))
    compare_with_peers(hosts)
    finished = all(report["finished"] for report in reports)
    return {**oldest_first[-1], "finished": finished, "hosts": dict(sorted(hosts.items()))}
