"""Read the builds of a CMake project, starting from any of its files."""

from pathlib import Path

from ..build import Build
from ..commands.advice import CMAKE
from ..diagnosis import Diagnosis
from ..files import ending_in
from ..msbuild.solution import SOLUTION_SUFFIXES
from ..visual_studio import VisualStudio
from . import CACHE
from .project import BuildFolder, build_folders_of, choose_build_folder, unconfigured


def read_cmake(path: Path, wanted: str | None, trust: bool = False) -> list[Build | Diagnosis]:
    if path.suffix.lower() == ".json":
        return list(BuildFolder(path.parent).builds(wanted, path))
    folders = [BuildFolder(path.parent)] if path.name.lower() == CACHE.lower() else build_folders_of(path)
    if not folders and trust:
        from ..described.dry_runs import configure_cmake

        return [*configure_cmake(path, wanted)]
    if not folders:
        return [unconfigured(path)]
    folder = choose_build_folder(folders, wanted)
    if not folder.is_visual_studio:
        return list(folder.builds(wanted))
    solutions = ending_in(folder.folder, SOLUTION_SUFFIXES)
    reading = [one for solution in solutions[:1] for one in VisualStudio(wanted).solution(solution)]
    for unit in (unit for one in reading if isinstance(one, Build) for unit in one.units):
        # CMake regenerates the project file, so a change made in Visual Studio would be lost.
        unit.origins["device_debug"] = unit.origin_of("device_debug")._replace(remedy=CMAKE.device_debug)
    if build := next((one for one in reading if isinstance(one, Build) and one.units), None):
        folder.check_settings(build, find_cuda=False)
    return reading
