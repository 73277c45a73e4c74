"""Detect the kind of file that the user gave, and call the reader for that kind.

Each reader is imported only when it is needed, so that the command starts quickly.
"""

import struct
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from .build import Build
from .diagnosis import Diagnosis, Examination, Place, diagnose, join_names
from .encoding import detect_encoding
from .files import relative
from .judgement import Judge
from .projects import Reading, Request, read_project
from .target import Target

_BINARY_STARTS = (b"\x7fELF", b"MZ", b"!<arch>\n", b"\x50\xed\x55\xba")
_ELF_CORE, _ELF_CUDA = 4, 190
_BINARY_SUFFIXES = (".obj", ".ptx")
_KINDS = (
    "a project or its folder, a built program, a GPU core dump, the output of nvidia-smi, or a log that holds "
    "nvcc's commands or an error that debuglab knows. To get a log with the commands, build with `make VERBOSE=1`, "
    "`ninja -v` or `pip install -v`."
)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)


def _is_smi_xml(path: Path) -> bool:
    start = _start_of(path)
    return path.suffix.lower() == ".xml" or "nvidia_smi_log" in start.decode(
        detect_encoding(start), "replace"
    )


def is_binary(path: Path) -> bool:
    start = _start_of(path)
    return start.startswith(_BINARY_STARTS) or (bool(start) and path.suffix.lower() in _BINARY_SUFFIXES)


def _examine_core(path: Path, machine: int, debugger: str | None) -> Examination:
    if machine != _ELF_CUDA:
        raise UserError(f"{path} is a CPU core dump, which has no information about the GPU. Open it in gdb.")
    if sys.platform != "linux":
        raise UserError(
            f"{path} is a GPU core dump. "
            "debuglab needs cuda-gdb to read a GPU core dump, so run `debuglab doctor` on Linux or in WSL."
        )
    from .live.core_dump import examine_core_dump

    return examine_core_dump(path, debugger)


def examine_file(path: Path, target: Target, debugger: str | None = None) -> Examination:
    """Examine a file that is not a project file, such as a program, a core dump or a log."""
    if path.is_file():
        with path.open("rb") as stream:
            magic, kind, machine = struct.unpack("<4s12xHH", stream.read(20).ljust(20))
        if (magic, kind) == (b"\x7fELF", _ELF_CORE):
            return _examine_core(path, machine, debugger)
    if path.is_file() and is_binary(path):
        from .binary.judgement import examine_binary

        return examine_binary(path, target)
    if not path.is_file():
        raise UserError(f"{path} is not a kind of file that `debuglab doctor` can read. Give {_KINDS}")
    if _is_smi_xml(path):
        from .host_state.reading import examine_xml

        return examine_xml(path)
    return _examine_text(path, target)


def _examine_text(path: Path, target: Target) -> Examination:
    """Examine a log for compile commands, the output of nvidia-smi, and known errors."""
    from .commands.reading import read_log
    from .host_state.reading import examine_text

    examination = examine_text(path)
    if build := read_log(path):
        built = judge_reading([build], target, path.parent)
        examination.diagnoses += built.diagnoses
        examination.details |= built.details
        examination.notes += built.notes
    if not examination.diagnoses:
        raise UserError(f"{path} is not a kind of file that `debuglab doctor` can read. Give {_KINDS}")
    return examination


def examine_project(path: Path, request: Request, target: Target, base: Path) -> Examination:
    reading = read_project(path, request)
    has_builds = any(isinstance(one, Build) for one in reading)
    if has_builds or not path.is_dir():
        return judge_reading(reading, target, base)
    from .binary.search import newest_program

    program = newest_program(path)
    if not reading and not program:
        raise UserError(
            f"{path} holds no project that `debuglab doctor` can read, and no built program. "
            "Run `debuglab doctor` on the built file, or on a log of the build that shows nvcc's commands."
        )
    examination = examine_file(program, target) if program else Examination()
    if program:
        examination.notes.insert(
            0, f"The folder has no project, so {relative(program, base)} was checked instead."
        )
    examination.diagnoses += [one for one in reading if isinstance(one, Diagnosis)]
    return examination


def judge_reading(reading: Reading, target: Target, base: Path) -> Examination:
    builds = [one for one in reading if isinstance(one, Build)]
    with_cuda = [build for build in builds if build.units or build.problems]
    examination = Examination([one for one in reading if isinstance(one, Diagnosis)])
    several = len({build.project for build in with_cuda}) > 1
    for build in with_cuda:
        judge = Judge(build, target, base)
        # Several projects can share a source file, so a finding without a line of its own names its project.
        project = Place(build.project) if several else None
        examination.diagnoses += [
            one if one.place else replace(one, place=project) for one in judge.diagnoses()
        ]
        examination.notes += [note for note in judge.notes if note not in examination.notes]
    if not with_cuda and not examination.diagnoses:
        found = f"none in {join_names(build.project.name for build in builds) or 'the solution'}"
        place = Place(builds[0].project) if builds else None
        examination.diagnoses.append(diagnose("project.sources", Status.BLOCKED, found, place))
    examination.details = _details(with_cuda or builds, base)
    return examination


def _details(builds: list[Build], base: Path) -> dict[str, Any]:
    def sole(values: Iterable[object]) -> str | None:
        distinct = set(filter(None, values))
        return str(distinct.pop()) if len(distinct) == 1 else None

    return {
        "cuda": sole(build.cuda for build in builds),
        "configuration": sole(build.configuration for build in builds),
        "configurations": list(dict.fromkeys(name for build in builds for name in build.configurations)),
        "sources": [
            {
                "path": relative(unit.source, base),
                "device_debug": unit.device_debug,
                "reason": unit.reason,
                "project": project,
                "configuration": build.configuration or None,
                "architectures": sorted(map(str, unit.flags.codes)) or None,
            }
            for build in builds
            for project in [relative(build.project, base)]
            for unit in build.units
        ],
    }
