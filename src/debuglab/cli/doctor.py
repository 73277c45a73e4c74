"""The `debuglab doctor` command finds out why the debugger would skip a breakpoint."""

import argparse
import os
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..doctor.build import Build
from ..doctor.diagnosis import Examination, join_names
from ..doctor.examine import examine_file, examine_project, judge_reading
from ..doctor.projects import Request, is_project, read_project
from ..doctor.target import Target, this_machine
from .findings import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="PATH",
        help="a project or its folder, a build folder or log, launch.json, a built program, a GPU core dump, "
        "or the saved output of nvidia-smi or nvidia-bug-report.sh; without PATH, check this machine",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--configuration",
        metavar="NAME",
        help="the build configuration to check, such as Debug or 'Debug|x64' (default: Debug)",
    )
    which.add_argument(
        "--all-configurations",
        action="store_const",
        const="*",
        dest="configuration",
        help="check every build configuration",
    )
    parser.add_argument(
        "--target",
        metavar="HOST",
        help="check against the GPUs and tools that a playbook last found on this host",
    )
    parser.add_argument(
        "--reports",
        type=Path,
        default=Path("reports"),
        metavar="DIR",
        help="the folder where the playbooks saved their reports (default: reports)",
    )
    parser.add_argument(
        "--fix", action="store_true", help="turn on debug information in a .vcxproj file, and show the diff"
    )
    parser.add_argument("--dry-run", action="store_true", help="with --fix: show the diff and write nothing")
    parser.add_argument(
        "--trust",
        action="store_true",
        help="get the compile commands from a dry run of the build tool; this runs the project's build scripts",
    )
    parser.add_argument("--debugger", metavar="FILE", help="the cuda-gdb that reads a GPU core dump")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.path and Path(os.path.abspath(arguments.path))  # noqa: PTH100 (links are kept)
    if path and not path.exists():
        raise UserError(f"{arguments.path} does not exist")
    if arguments.dry_run and not arguments.fix:
        raise UserError("--dry-run can only be used with --fix")
    if arguments.fix and (not path or not is_project(path) or arguments.configuration == "*"):
        raise UserError(
            "--fix needs a .vcxproj file, a solution or a folder of projects, and fixes one configuration at a time"
        )
    base = Path.cwd() if not path else path if path.is_dir() else path.parent
    return show(_examine(path, base, arguments), base, arguments.json)


def _examine(path: Path | None, base: Path, arguments: argparse.Namespace) -> Examination:
    # These functions import modules only when they need them, so that the command starts quickly.
    if arguments.target:
        return _examine_against_survey(path, base, arguments)
    if not path:
        from ..doctor.machine import examine_this_machine

        return examine_this_machine()
    return _examine_path(path, base, this_machine(), arguments)


def _examine_against_survey(path: Path | None, base: Path, arguments: argparse.Namespace) -> Examination:
    from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey_with_rerun

    from ..doctor.machine import examine_host
    from ..doctor.surveyed import note_age, surveyed_target

    name = arguments.target
    desired, host, rerun = load_survey_with_rerun(arguments.reports, name)
    if path:
        examination = _examine_path(path, base, surveyed_target(name, host), arguments)
    else:
        examination = examine_host(desired, host, lambda finding: rerun.for_host(finding, name))
    note_age(examination, name, host)
    return examination


def _examine_path(path: Path, base: Path, target: Target, arguments: argparse.Namespace) -> Examination:
    if not is_project(path):
        return examine_file(path, target, arguments.debugger)
    if arguments.fix:
        return _fix(path, base, target, arguments)
    return examine_project(path, Request(arguments.configuration, arguments.trust), target, base)


def _fix(path: Path, base: Path, target: Target, arguments: argparse.Namespace) -> Examination:
    from ..doctor.repair import Repair

    reading = read_project(path, Request(arguments.configuration))
    repair = Repair((one for one in reading if isinstance(one, Build)), target)
    if repair.changed and not arguments.dry_run:
        repair.write()
        reading = read_project(path, Request(arguments.configuration))
    examination = judge_reading(reading, target, base)
    examination.details["diff"] = "\n".join(repair.diff(base))
    names = join_names(file.name for file in repair.changed)
    outcome = "Nothing was written." if arguments.dry_run else f"Changed {names}. Rebuild before you debug."
    examination.notes.insert(0, outcome if names else "There is nothing that --fix can change.")
    return examination
