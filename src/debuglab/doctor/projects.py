"""Find the files that describe a build, and choose a reader for each.

A reader is imported only when it is needed.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from .build import Build, NoSuchConfiguration
from .cmake import CACHE, DATABASE, LISTS
from .diagnosis import Diagnosis, Place, diagnose
from .files import ending_in, exists, forget_folders, names_in, read_text
from .msbuild.solution import PROJECT_SUFFIXES, SOLUTION_SUFFIXES
from .visual_studio import VisualStudio

_MAX_FOLDERS_SEARCHED = 5000
_MAKEFILES = ("gnumakefile", "makefile")
_BAZEL_ROOTS = ("module.bazel", "workspace.bazel", "workspace")
_SYSTEMS = {
    "make": re.compile(r"(gnu)?makefile(\.\w+)?|.*\.mk"),
    "python": re.compile(r".*\.py"),
    "meson": re.compile(r"meson\.build"),
    "bazel": re.compile(r"(module|workspace|build)\.bazel|workspace|build"),
}
# Many projects without CUDA have these files, so a folder search uses such a file only if its text mentions CUDA.
_USES_CUDA = {
    "setup.py": re.compile(r"\bCUDAExtension\s*\(|=.*\bCUDAExtension\b"),
    **dict.fromkeys(_MAKEFILES, re.compile(r"nvcc|\.cu\b", re.IGNORECASE)),
    "meson.build": re.compile(r"'cuda'|\.cu'"),
    **dict.fromkeys(_BAZEL_ROOTS, re.compile("rules_cuda")),
}

Reading = list[Build | Diagnosis]


class Request(NamedTuple):
    configuration: str | None = None
    trust: bool = False


def _system_of(path: Path) -> str | None:
    name = path.name.lower()
    if name.endswith((".log", ".txt")) or (name == "build" and path.name != "BUILD"):
        return None
    return next((system for system, names in _SYSTEMS.items() if names.fullmatch(name)), None)


def is_project(path: Path) -> bool:
    suffixes = (*SOLUTION_SUFFIXES, *PROJECT_SUFFIXES, ".json", ".ninja", LISTS.lower(), CACHE.lower())
    return path.is_dir() or path.name.lower().endswith(suffixes) or bool(_system_of(path))


def read_project(path: Path, request: Request) -> Reading:
    forget_folders()
    name, wanted = path.name.lower(), request.configuration
    if path.is_dir():
        return _read_folder(path, request)
    if name.endswith(SOLUTION_SUFFIXES):
        return list(VisualStudio(wanted).solution(path))
    if name.endswith(PROJECT_SUFFIXES):
        return list(VisualStudio(wanted).project(path))
    if name in ("launch.json", "tasks.json"):
        from .described.vs_code import read_launch, read_tasks

        return [*read_launch(path)] if name == "launch.json" else [*read_tasks(path)]
    system = _system_of(path)
    if system in ("make", None) and exists(path.parent / CACHE) and not name.endswith((".json", ".txt")):
        path = path.parent / CACHE  # CMake generated this file.
    elif system:
        from .described.reading import read_described

        return [*read_described(system, path, request)]
    elif name.endswith((".ninja", ".json")) and not exists(path.parent / CACHE):
        from .commands.reading import read_listing

        return [*read_listing(path, wanted)]
    from .cmake.reading import read_cmake

    return read_cmake(path, wanted, request.trust)


def _using_cuda(folder: Path, names: tuple[str, ...]) -> list[Path]:
    for name in filter(names_in(str(folder)).__contains__, names):
        path = folder / names_in(str(folder))[name]
        if path.is_file() and _USES_CUDA[name].search(read_text(path).body):
            return [path]
    return []


def _projects_in(folder: Path) -> list[Path]:
    """Return the project files that describe the build of this folder."""
    from .cmake.project import build_folders_of

    lists, python = ending_in(folder, (LISTS.lower(),)), _using_cuda(folder, ("setup.py",))
    built = (
        ending_in(folder, (CACHE.lower(),))
        or [path for path in lists if build_folders_of(path)]
        or ending_in(folder, SOLUTION_SUFFIXES)
        or ending_in(folder, PROJECT_SUFFIXES)
        or ending_in(folder, (DATABASE,))
        or ending_in(folder, ("build.ninja",))
    )
    # pip builds from setup.py, and does not read a CMakeLists.txt in the same folder.
    return [*python, *built] or [*lists, *_using_cuda(folder, ("meson.build", *_BAZEL_ROOTS, *_MAKEFILES))]


def _read_folder(top: Path, request: Request) -> Reading:
    editor = top if top.name == ".vscode" else top / ".vscode"
    paths = list(_search(top)) or ending_in(editor, ("tasks.json",))
    reading = read_project(paths[0], request) if len(paths) == 1 else _read_several(paths, request)
    # A Visual Studio project is debugged in Visual Studio, so VS Code's launch.json does not apply to it.
    if exists(editor / "launch.json") and not any(isinstance(one, Build) and one.windows for one in reading):
        from .described.vs_code import launch_beside_project

        reading += launch_beside_project(editor / "launch.json")
    return reading


def _read_several(paths: list[Path], request: Request) -> Reading:
    reading: Reading = []
    unmatched = []
    for path in paths:
        try:
            reading += read_project(path, request)
        except NoSuchConfiguration as error:
            unmatched.append(error)
        except (UserError, OSError) as error:
            reading.append(diagnose("project.readable", Status.BLOCKED, str(error), Place(path)))
    if unmatched and len(unmatched) == len(paths):
        raise unmatched[0]
    # Two solutions may share a project.
    return list({(o.project, o.configuration) if isinstance(o, Build) else o: o for o in reading}.values())


def _search(top: Path) -> Iterator[Path]:
    """Yield the project files under `top`.

    The search does not go below a folder that has a project, except that it looks for Visual Studio projects
    below a Makefile.
    """
    under_make: set[Path] = set()
    for count, (name, folders, __) in enumerate(os.walk(top)):
        folder = Path(name)
        if count > _MAX_FOLDERS_SEARCHED:
            if under_make:
                return
            raise UserError(
                f"{top} has more than {_MAX_FOLDERS_SEARCHED} folders; give the path of the project file instead"
            )
        if folder.parent in under_make:
            found = ending_in(folder, SOLUTION_SUFFIXES) or ending_in(folder, PROJECT_SUFFIXES)
        else:
            found = _projects_in(folder)
        if (folder.parent in under_make and not found) or (found and _system_of(found[0]) == "make"):
            under_make.add(folder)
        goes_on = folder in under_make or not found
        folders[:] = sorted(name for name in folders if goes_on and not name.startswith("."))
        yield from found
