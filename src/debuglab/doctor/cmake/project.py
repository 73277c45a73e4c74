"""Read the builds from a CMake source folder, a build folder or a compile_commands.json file."""

import re
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from ..build import Build, NoSuchConfiguration, Origin, Treatment, Unit, choose_configurations
from ..commands.advice import CMAKE, FIND_CUDA, advice_for
from ..commands.command import Command, is_windows_path, unit_of
from ..commands.database import from_database
from ..diagnosis import Place, diagnose
from ..files import exists, locate, names_in, read_text
from ..rules import RULES
from . import CACHE, DATABASE, LISTS, commands
from .language import Call, calls_of_project
from .no_effect import has_device_debug, uses_find_cuda, uses_language, without_effect

_MAX_FOLDERS_SEARCHED = 2000


class BuildFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.cache = folder, {}
        self._lines: dict[str, int] = {}
        if exists(folder / CACHE):
            for number, line in enumerate(read_text(folder / CACHE).body.splitlines(), 1):
                if entry := re.match(r"([\w.-]+):\w+=(.*)", line):
                    self.cache[entry[1]], self._lines[entry[1]] = entry[2], number
        self.build_type = self.cache.get("CMAKE_BUILD_TYPE", "")
        self.is_visual_studio = self.cache.get("CMAKE_GENERATOR", "").startswith("Visual Studio")

    @property
    def lists(self) -> Path | None:
        home = self.cache.get("CMAKE_HOME_DIRECTORY")
        return Path(home, LISTS) if home and exists(Path(home, LISTS)) else None

    def place_of(self, variable: str) -> Place:
        return Place(self.folder / CACHE, self._lines.get(variable))

    def cuda(self) -> Version | None:
        """Return the CUDA version, as recorded by the newest CMake that configured this folder."""
        for path in sorted(self.folder.glob("CMakeFiles/*/CMakeCUDACompiler.cmake"), reverse=True):
            text = read_text(path).body
            if found := re.search(r'CMAKE_CUDA_COMPILER_(?:TOOLKIT_)?VERSION "([0-9]+\.[0-9]+)', text):
                return Version.parse(found[1]) if 'COMPILER_ID "NVIDIA"' in text else None
        return Version.find(self.cache.get("CUDA_VERSION", ""))

    def commands(self) -> list[Command]:
        """Return the compile commands.

        Prefer the Ninja or make files, because compile_commands.json may be out of date.
        """
        found: list[Command] = []
        compiler = self.cache.get("CMAKE_CUDA_COMPILER", "nvcc")
        if exists(self.folder / "build.ninja"):
            found += commands.from_ninja(self.folder)
        for target in commands.target_folders(self.folder):
            found += commands.from_makefiles(target, self.folder, is_windows_path(compiler))
        if not found and exists(self.folder / DATABASE):
            found += from_database(self.folder / DATABASE)
        return found + self.find_cuda_commands()

    def find_cuda_commands(self) -> list[Command]:
        targets = commands.target_folders(self.folder) if "CUDA_NVCC_EXECUTABLE" in self.cache else []
        return [command for target in targets for command in commands.from_find_cuda(target, self.build_type)]

    def builds(self, wanted: str | None, database: Path | None = None) -> Iterator[Build]:
        found = [*from_database(database), *self.find_cuda_commands()] if database else self.commands()
        names = list(dict.fromkeys(command.configuration or self.build_type for command in found))
        # A compilation database without a CMake cache names no configuration, so assume that it is the requested
        # one.
        asked = wanted if self.cache or any(names) else None
        for name in choose_configurations(names or [self.build_type], asked, self.folder):
            own = [command for command in found if (command.configuration or self.build_type) == name]
            build = Build(
                database or self.lists or self.folder / CACHE, name, list(filter(None, names)), False
            )
            build.windows = any(is_windows_path(str(command.source)) for command in own)
            build.cuda = self.cuda()
            build.units = [self._unit(command, build.windows) for command in own]
            runtimes = (unit.origin for unit in build.units if unit.flags.runtime == "MDd")
            if origin := next(runtimes, None):
                remedy = "Set CMAKE_MSVC_RUNTIME_LIBRARY to MultiThreadedDebug."
                build.debug_runtime = Origin(origin.place, "the runtime library is /MDd", remedy)
            if name == self.build_type:
                remedy = "Configure with -DCMAKE_BUILD_TYPE=Debug, and build again."
                build.chosen_by = Origin(
                    self.place_of("CMAKE_BUILD_TYPE"), f"CMAKE_BUILD_TYPE is {name}", remedy
                )
            self.check_settings(build, any("_generated_" in command.place.file.name for command in own))
            yield build

    def check_settings(self, build: Build, find_cuda: bool) -> None:
        calls = calls_of_project(self.lists) if self.lists else []
        language = "CMAKE_CUDA_COMPILER" in self.cache or uses_language(calls)
        given = [
            Call("set", [name, value], self.place_of(name))
            for name, value in self.cache.items()
            if value and name.startswith(("CUDA_NVCC_FLAGS", "CMAKE_CUDA_FLAGS", "CMAKE_CXX_FLAGS"))
        ]
        lacking = build.configuration if any(unit.device_debug is False for unit in build.units) else None
        build.problems += without_effect(calls + given, language, find_cuda, lacking)
        if not (language or find_cuda or build.units):
            build.units = _named_sources(calls, _LANGUAGE_OFF)
        if self.lists and self.lists.stat().st_mtime > _generated_at(self.folder) + 1:
            found = f"{LISTS} changed after CMake last ran in {self.folder.name}"
            remedy = "Build once, so that CMake runs again; then run `debuglab doctor` again."
            why = "The compile commands that were checked may be out of date."
            build.problems.append(
                diagnose("cmake.configured", Status.UNKNOWN, found, Place(self.lists), why=why, remedy=remedy)
            )

    def _unit(self, command: Command, windows: bool) -> Unit:
        advice = FIND_CUDA if "_generated_" in command.place.file.name else advice_for(command.words, CMAKE)
        is_debug = (
            advice in (CMAKE, FIND_CUDA) and (command.configuration or self.build_type).lower() == "debug"
        )
        return unit_of(command, windows, advice, "CMake's Debug adds only -g" if is_debug else "")


_LANGUAGE_OFF = (
    Treatment.NOT_CUDA,
    "the CUDA language is not enabled, so CMake skips the file without a warning",
    "Add CUDA to the languages in project().",
)


def _generated_at(folder: Path) -> float:
    marks = (folder / name for name in ("CMakeFiles/cmake.check_cache", "build.ninja", "Makefile", CACHE))
    return max(mark.stat().st_mtime for mark in marks if exists(mark))


def _named_sources(calls: list[Call], verdict: tuple[Treatment, str, str]) -> list[Unit]:
    """Return the .cu files whose names are written literally in the definition of a CMake target."""
    treatment, words, remedy = verdict
    return [
        Unit(locate(call.place.file.parent, name), treatment, Origin(call.place, words, remedy))
        for call in calls
        if call.name.endswith(("add_executable", "add_library", "target_sources"))
        for name in call.arguments
        if name.lower().endswith(".cu") and "$" not in name
    ]


def build_folders_of(lists: Path) -> list[BuildFolder]:
    """Return the project's CMake build folders, newest first.

    The search covers three levels below the source folder, and the folders next to it.
    """
    found, level, searched = [], [lists.parent], 0
    beside = [lists.parent.parent / name for name in names_in(str(lists.parent.parent)).values()]
    for depth in range(4):
        below = []
        for folder in level[: _MAX_FOLDERS_SEARCHED - searched]:
            searched += 1
            names = names_in(str(folder))
            if CACHE.lower() in names:
                found.append(folder)
            elif depth < 3:
                below += [
                    folder / name for name in names.values() if (folder / name).is_dir() and name != ".git"
                ]
        level = below
    found += [folder for folder in beside[:_MAX_FOLDERS_SEARCHED] if exists(folder / CACHE)]
    folders = [BuildFolder(folder) for folder in sorted(set(found), key=_generated_at, reverse=True)]
    return [folder for folder in folders if folder.lists and folder.lists.samefile(lists)]


def choose_build_folder(folders: list[BuildFolder], wanted: str | None) -> BuildFolder:
    asked = (wanted or "debug").lower().partition("|")[0]
    fitting = [f for f in folders if f.build_type.lower() == asked]
    several = [f for f in folders if "CMAKE_CONFIGURATION_TYPES" in f.cache]
    if wanted and wanted != "*" and not fitting and not several:
        raise NoSuchConfiguration(f"no build folder is configured as {wanted}; there is {folders[0].folder}")
    return (fitting or several or folders)[0]


def unconfigured(lists: Path) -> Build:
    """Check a project that has no build folder, using only the text of its CMake files."""
    calls = calls_of_project(lists)
    if not calls:
        raise UserError(f"{lists} holds no CMake command")
    language, find_cuda = uses_language(calls), uses_find_cuda(calls)
    rule = RULES["cmake.configured"]
    build = Build(lists, "", [], windows=False)
    words = "the project is not configured"
    words += (
        "" if any(map(has_device_debug, calls)) else "; nothing in it sets -G, and CMake's Debug adds only -g"
    )
    units = _named_sources(calls, (Treatment.UNKNOWN, words, rule.remedy))
    build.units = [
        Unit(unit.source, unit.treatment, unit.origin._replace(place=Place(lists))) for unit in units
    ]
    build.problems += without_effect(calls, language, find_cuda, None)
    if not build.units:
        build.problems.append(diagnose("cmake.configured", Status.UNKNOWN, "no build folder", Place(lists)))
    return build
