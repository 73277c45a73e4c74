"""debuglab doctor"""

import argparse
import json
import os
import textwrap
from pathlib import Path

from ..doctor.build import Build
from ..doctor.diagnosis import Diagnosis, Examination, listing
from ..doctor.examine import examine_file, is_project, judge_reading, read_project
from ..doctor.files import relative
from ..doctor.target import Target, this_machine
from ..errors import UserError
from ..model.finding import Status
from ..report.text import WIDTH, describe, plain
from . import ALL_WELL, BAD_INPUT, HAS_FINDINGS, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="PATH",
        help="a folder, .sln, .vcxproj, .vcproj, CMakeLists.txt, CMake build folder, compile_commands.json, "
        "built program, or the saved output of `nvidia-smi -q -x`; with none, this machine",
    )
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--configuration", metavar="NAME", help="such as Debug or 'Debug|x64' (default: Debug)"
    )
    which.add_argument(
        "--all-configurations",
        action="store_const",
        const="*",
        dest="configuration",
        help="judge each of them",
    )
    parser.add_argument("--target", metavar="HOST", help="judge against this host's last survey")
    parser.add_argument(
        "--reports", type=Path, default=Path("reports"), metavar="DIR", help="where the surveys are (reports)"
    )
    parser.add_argument(
        "--fix", action="store_true", help="show a diff, and make the least edit to a .vcxproj"
    )
    parser.add_argument("--dry-run", action="store_true", help="with --fix: show the diff and write nothing")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    path = arguments.path and Path(os.path.abspath(arguments.path))  # noqa: PTH100 (links are kept)
    if path and not path.exists():
        raise UserError(f"{arguments.path} does not exist")
    if arguments.dry_run and not arguments.fix:
        raise UserError("--dry-run goes with --fix")
    if arguments.fix and (not path or not is_project(path) or arguments.configuration == "*"):
        raise UserError("--fix takes one configuration of a .vcxproj, or of a solution or folder of them")
    base = Path.cwd() if not path else path if path.is_dir() else path.parent
    examination = _examine(path, base, arguments)
    say(_as_json(examination, base) if arguments.json else "\n".join(_as_text(examination)))
    findings = [one.finding for one in examination.diagnoses if one.finding.status is not Status.OK]
    if any((one.id, one.status) == ("project.readable", Status.BLOCKED) for one in findings):
        return BAD_INPUT
    return HAS_FINDINGS if findings else ALL_WELL


def _examine(path: Path | None, base: Path, arguments: argparse.Namespace) -> Examination:
    # What only some runs need is imported by them: a project must be judged in a blink.
    survey = None
    if arguments.target:
        from ..report.store import load_survey

        survey = load_survey(arguments.reports, arguments.target)
    if not path:
        from ..doctor.machine import examine_host, examine_this_machine

        return examine_host(*survey, arguments.target) if survey else examine_this_machine()
    if survey:
        from ..doctor.surveyed import surveyed_target

        target = surveyed_target(arguments.target, survey[1])
    else:
        target = this_machine()
    if not is_project(path):
        return examine_file(path, target)
    if arguments.fix:
        return _fix(path, base, target, arguments)
    return judge_reading(read_project(path, arguments.configuration), target, base)


def _fix(path: Path, base: Path, target: Target, arguments: argparse.Namespace) -> Examination:
    from ..doctor.repair import Repair

    reading = read_project(path, arguments.configuration)
    repair = Repair((one for one in reading if isinstance(one, Build)), target)
    if repair.changed and not arguments.dry_run:
        repair.write()
        reading = read_project(path, arguments.configuration)
    examination = judge_reading(reading, target, base)
    examination.details["diff"] = "\n".join(repair.diff(base))
    names = listing(file.name for file in repair.changed)
    outcome = "Nothing was written." if arguments.dry_run else f"Changed {names}. Rebuild before you debug."
    examination.notes.insert(0, outcome if names else "There is nothing that --fix can change.")
    return examination


def _as_json(examination: Examination, base: Path) -> str:
    def entry(one: Diagnosis) -> dict[str, object]:
        file, line = (relative(one.place.file, base), one.place.line) if one.place else (None, None)
        return {**one.finding.to_json(), "file": file, "line": line, "configuration": one.configuration}

    findings = list(map(entry, examination.diagnoses))
    return json.dumps(
        {"format": 1, "findings": findings, **examination.details, "notes": examination.notes}, indent=2
    )


def _as_text(examination: Examination) -> list[str]:
    details, here = examination.details, Path.cwd()
    lines = [plain(line.expandtabs(4)) for line in details.get("diff", "").splitlines()]
    if judged := details.get("configuration"):
        others = listing(name for name in details["configurations"] if name != judged)
        cuda = f", CUDA {details['cuda']}" if details["cuda"] else ""
        lines.append(plain(f"Configuration {judged}{cuda}" + (f" (also: {others})" if others else "")))
    heading = judged
    for one in examination.diagnoses:
        if one.configuration not in (None, heading):
            heading = one.configuration
            lines.append(plain(f"Configuration {heading}"))
        where = ""
        if one.place:
            file = one.place.file.relative_to(here) if one.place.file.is_relative_to(here) else one.place.file
            where = f"{file}:{one.place.line}" if one.place.line else str(file)
        lines += describe(one.finding, where)
    for note in map(plain, examination.notes):
        lines += textwrap.wrap(
            note, WIDTH, initial_indent="note     ", subsequent_indent=" " * 9, break_long_words=False
        )
    return lines
