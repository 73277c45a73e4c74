"""Choose how to read a project: from its build folder, from a dry run, or from the text of its build scripts."""

from pathlib import Path

from ..build import Build, Origin
from ..commands.reading import MESON_OPTIONS, meson_build_type, read_listing
from ..diagnosis import Place
from ..projects import Request
from . import bazel, dry_runs, makefile, meson, setup_py

_ASK = (
    "Add --trust, which asks the build tool for a dry run. "
    "You can also run `debuglab doctor` on the built file or on a build log."
)


def read_described(system: str, path: Path, request: Request) -> list[Build]:
    if system == "meson" and (folder := _meson_folder(path, request.configuration)):
        return read_listing(folder / "build.ninja", None)
    if request.trust and (system != "python" or path.name == "setup.py"):
        ask = {
            "make": dry_runs.ask_make,
            "python": dry_runs.ask_setup_py,
            "meson": dry_runs.ask_meson,
            "bazel": dry_runs.ask_bazel,
        }[system]
        return [ask(path, request.configuration)]
    if system == "meson":
        build = meson.read(path, request.configuration)
    else:
        build = {"make": makefile.read, "python": setup_py.read, "bazel": bazel.read}[system](path)
        if request.configuration not in (None, "*"):
            build.notes.append(
                f"--configuration was ignored. {path.name} was checked with its default settings."
            )
    for unit in build.units:
        unit.origins["unknown_reason"] = Origin(Place(path), remedy=_ASK)
    return [build]


def _meson_folder(path: Path, wanted: str | None) -> Path | None:
    """Return the Meson build folder that has the wanted buildtype.

    If no buildtype is requested, prefer a debug folder, and then the newest.
    """
    options = sorted(path.parent.glob(f"*/{MESON_OPTIONS}"), key=lambda file: -file.stat().st_mtime)
    folders = [file.parents[1] for file in options if (file.parents[1] / "build.ninja").is_file()]
    fitting = [folder for folder in folders if meson_build_type(folder) == (wanted or "debug").lower()]
    return next(iter(fitting if wanted not in (None, "*") else fitting + folders), None)
