"""Tell what a path is, and hand it to the part of the doctor that reads it.

A part is imported only when it is needed, so that one project is judged in a blink.
"""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..model.finding import Status
from .build import Build, NoSuchConfiguration
from .cmake import CACHE, DATABASE, LISTS
from .diagnosis import Diagnosis, Examination, Place, diagnose, listing
from .files import ending_in, forget_folders, relative
from .judgement import Judge
from .msbuild.solution import PROJECT_SUFFIXES, SOLUTION_SUFFIXES
from .target import Target
from .visual_studio import VisualStudio

_BINARY_STARTS = (b"\x7fELF", b"MZ", b"!<arch>\n", b"\x50\xed\x55\xba")
_BINARY_SUFFIXES = (".obj", ".ptx")
_MOST_FOLDERS_SEARCHED = 5000
_KINDS = (
    "a folder, .sln, .vcxproj, .vcproj, CMakeLists.txt, compile_commands.json, a built program, "
    "or the output of `nvidia-smi -q -x`"
)

Reading = list[Build | Diagnosis]


def _start_of(path: Path) -> bytes:
    """Without NULs, so that UTF-16 reads like ASCII."""
    with path.open("rb") as stream:
        return stream.read(4096).replace(b"\0", b"")


def is_binary(path: Path) -> bool:
    start = _start_of(path)
    return start.startswith(_BINARY_STARTS) or (bool(start) and path.suffix.lower() in _BINARY_SUFFIXES)


def is_project(path: Path) -> bool:
    suffixes = (*SOLUTION_SUFFIXES, *PROJECT_SUFFIXES, ".json")
    return path.is_dir() or path.name.lower().endswith((*suffixes, LISTS.lower(), CACHE.lower()))


def examine_file(path: Path, target: Target) -> Examination:
    """A file that is no project."""
    if path.is_file() and is_binary(path):
        from .binary.judgement import examine_binary

        return examine_binary(path, target)
    if not path.is_file() or (path.suffix.lower() != ".xml" and b"nvidia_smi_log" not in _start_of(path)):
        raise UserError(f"{path} is not what the doctor takes: {_KINDS}")
    from .dump import examine_dump

    return examine_dump(path)


def read_project(path: Path, wanted: str | None) -> Reading:
    forget_folders()
    name = path.name.lower()
    if path.is_dir():
        return _read_folder(path, wanted)
    if name.endswith(SOLUTION_SUFFIXES):
        return list(VisualStudio(wanted).solution(path))
    if name.endswith(PROJECT_SUFFIXES):
        return list(VisualStudio(wanted).project(path))
    from .cmake.reading import read_cmake

    return read_cmake(path, wanted)


def _projects_in(folder: Path) -> list[Path]:
    """What describes this folder's own build, if anything does."""
    from .cmake.project import build_folders_of

    lists = ending_in(folder, (LISTS.lower(),))
    return (
        ending_in(folder, (CACHE.lower(),))
        or [path for path in lists if build_folders_of(path)]
        or ending_in(folder, SOLUTION_SUFFIXES)
        or ending_in(folder, PROJECT_SUFFIXES)
        or ending_in(folder, (DATABASE,))
        or lists
    )


def _read_folder(top: Path, wanted: str | None) -> Reading:
    paths = list(_search(top))
    if not paths:
        raise UserError(f"{top} holds no Visual Studio or CMake project. Give the doctor the built program.")
    if not paths[1:]:
        return read_project(paths[0], wanted)
    reading: Reading = []
    unmatched = []
    for path in paths:
        try:
            reading += read_project(path, wanted)
        except NoSuchConfiguration as error:
            unmatched.append(error)
        except (UserError, OSError) as error:
            reading.append(diagnose("project.readable", Status.BLOCKED, str(error), Place(path)))
    if len(unmatched) == len(paths):
        raise unmatched[0]
    # Two solutions may share a project.
    return list({(o.project, o.configuration) if isinstance(o, Build) else o: o for o in reading}.values())


def _search(top: Path) -> Iterator[Path]:
    for count, (parent, folders, _) in enumerate(os.walk(top)):
        if count > _MOST_FOLDERS_SEARCHED:
            raise UserError(f"{top} has more than {_MOST_FOLDERS_SEARCHED} folders; name the project")
        found = _projects_in(Path(parent))
        folders[:] = [] if found else sorted(name for name in folders if not name.startswith("."))
        yield from found


def judge_reading(reading: Reading, target: Target, base: Path) -> Examination:
    builds = [one for one in reading if isinstance(one, Build)]
    with_cuda = [build for build in builds if build.units or build.problems]
    examination = Examination([one for one in reading if isinstance(one, Diagnosis)])
    several = len({build.project for build in with_cuda}) > 1
    for build in with_cuda:
        judge = Judge(build, target, base)
        # Projects share sources, so a finding with no line of its own says which project it is about.
        project = Place(build.project) if several else None
        examination.diagnoses += [
            one if one.place else replace(one, place=project) for one in judge.diagnoses()
        ]
        examination.notes += [note for note in judge.notes if note not in examination.notes]
    if not with_cuda and not examination.diagnoses:
        found = f"none in {listing(build.project.name for build in builds) or 'the solution'}"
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
