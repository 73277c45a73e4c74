"""Get the compile commands from a dry run of the build tool, for --trust.

A dry run executes the project's build scripts, but does not compile its sources.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.causes import find_cause
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..build import Build
from ..cmake.project import BuildFolder
from ..commands.advice import BAZEL, MAKE, MESON, SETUP_PY, Advice
from ..commands.command import Command, build_of
from ..commands.database import from_database
from ..commands.reading import meson_build_type
from ..commands.shell import commands_in_log
from ..diagnosis import Place
from ..files import locate
from .bazel import workspace_of

_SECONDS = 300
# setuptools has no dry run, so this script replaces setup() with a function that writes the extensions to a file.
_LIST_EXTENSIONS = """
import json, runpy, sys, setuptools, distutils.core
def setup(ext_modules=(), **_):
    with open(answer, "w") as file:
        json.dump([[list(map(str, e.sources)), e.extra_compile_args] for e in ext_modules or ()], file, default=str)
answer, setuptools.setup, distutils.core.setup = sys.argv[1], setup, setup
sys.argv = ["setup.py", "build_ext"]
runpy.run_path("setup.py", run_name="__main__")
"""


def _run(argv: Sequence[str], folder: Path) -> str:
    if not (tool := shutil.which(argv[0])):
        raise UserError(f"--trust needs {argv[0]}, which is not on the PATH")
    # Write the output to a file. A pipe would stay open if the tool leaves a daemon running, as Bazel does.
    with tempfile.TemporaryFile() as output:
        try:
            done = subprocess.run(
                [tool, *argv[1:]],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"the dry run of {argv[0]} did not end within {_SECONDS} s") from None
        output.seek(0)
        said = output.read().decode(errors="replace")
    if done.returncode:
        cause = find_cause(said)
        last_lines = " ".join(" ".join(said.strip().splitlines()[-4:]).split())[-400:]
        advice = f" {cause.meaning} {cause.remedy}" if cause else ""
        raise UserError(f"the dry run of {argv[0]} in {folder} failed: {last_lines}{advice}")
    return said


def _build(project: Path, commands: Sequence[Command], advice: Advice, configuration: str = "") -> Build:
    """Return a build whose findings point at the project file, because the output of the dry run is not kept."""
    return build_of(
        project, [command._replace(place=Place(project)) for command in commands], advice, configuration
    )


def _named(wanted: str | None) -> list[str]:
    if wanted and wanted.startswith("-"):
        raise UserError(f"{wanted} is not a valid name for a configuration")
    return [] if wanted in (None, "*") else [str(wanted)]


def ask_make(path: Path, wanted: str | None) -> Build:
    # -B lists every command, even for files that are up to date. -o stops make from regenerating the Makefile.
    said = _run(["make", "-n", "-B", "-w", "-f", path.name, "-o", path.name, *_named(wanted)], path.parent)
    return _build(path, commands_in_log(said.splitlines(), path, path.parent), MAKE)


def ask_bazel(path: Path, wanted: str | None) -> Build:
    query = ["bazel", "aquery", "--output=commands", *(f"--config={name}" for name in _named(wanted))]
    said = _run([*query, 'mnemonic("CudaCompile", ...)'], path.parent)
    return _build(path, commands_in_log(said.splitlines(), path, workspace_of(path)), BAZEL)


def ask_meson(path: Path, wanted: str | None) -> Build:
    with tempfile.TemporaryDirectory(prefix="debuglab-") as scratch:
        _run(
            ["meson", "setup", *(f"--buildtype={name.lower()}" for name in _named(wanted)), scratch],
            path.parent,
        )
        commands = list(from_database(Path(scratch, "compile_commands.json")))
        return _build(path, commands, MESON, meson_build_type(Path(scratch)))


def ask_setup_py(path: Path, wanted: str | None) -> Build:
    with tempfile.TemporaryDirectory(prefix="debuglab-") as scratch:
        answer = Path(scratch, "extensions.json")
        # Use the Python on the PATH, because the Python that runs debuglab may not have PyTorch.
        _run(
            ["python" if shutil.which("python") else "python3", "-B", "-c", _LIST_EXTENSIONS, str(answer)],
            path.parent,
        )
        extensions = json.loads(answer.read_text()) if answer.exists() else []
    commands = [
        Command(
            locate(path.parent, source),
            ["nvcc", *(given.get("nvcc", []) if isinstance(given, dict) else given)],
            path.parent,
            Place(path),
        )
        for sources, given in extensions
        for source in sources
        if source.endswith(".cu")
    ]
    return _build(path, commands, SETUP_PY)


def configure_cmake(lists: Path, wanted: str | None) -> list[Build]:
    (name,) = _named(wanted) or ["Debug"]
    with tempfile.TemporaryDirectory(prefix="debuglab-") as scratch:
        _run(["cmake", "-S", ".", "-B", scratch, f"-DCMAKE_BUILD_TYPE={name}"], lists.parent)
        builds = list(BuildFolder(Path(scratch)).builds(name))
    for build in builds:
        build.chosen_by = None
        build.problems = [
            replace(one, place=Place(lists)) if one.place and one.place.file.is_relative_to(scratch) else one
            for one in build.problems
        ]
        for unit in build.units:
            unit.origins = {
                flag: origin._replace(place=Place(lists)) for flag, origin in unit.origins.items()
            }
            unit.origin = unit.origin._replace(place=Place(lists))
    return builds
