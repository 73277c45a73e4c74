"""Work out from a compile command how its source file is built."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..build import Build, Origin, Treatment, Unit
from ..diagnosis import Place
from ..nvcc import arguments_of_nvcc, read_flags
from .advice import Advice, advice_for

MAX_LISTING_MIB = 128
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]")


class Command(NamedTuple):
    source: Path
    words: list[str]
    folder: Path
    place: Place
    configuration: str = ""  # Set if the build folder has several configurations.


def is_windows_path(text: str) -> bool:
    return bool(_WINDOWS_PATH.match(text))


def unit_of(command: Command, windows: bool, advice: Advice, why_no_g: str = "") -> Unit:
    place, arguments = command.place, arguments_of_nvcc(command.words)
    if arguments is None:
        compiler = Path(command.words[0]).name if command.words else "nothing"
        if re.fullmatch(r"(cc|c\+\+|(\S+-)?g(cc|\+\+)(-\d+)?|cl(\.exe)?|nothing)", compiler, re.IGNORECASE):
            remedy = "Compile the file with nvcc. In CMake, give the file the LANGUAGE property CUDA."
            return Unit(command.source, Treatment.NOT_CUDA, Origin(place, f"{compiler} compiles it", remedy))
        # The compiler is Clang, or a wrapper script that may run nvcc.
        name = "Clang" if "clang" in " ".join(command.words[:2]) else compiler
        origin = Origin(place, f"{name} compiles it", "Run `debuglab doctor` on the built program.")
        return Unit(command.source, Treatment.UNKNOWN, origin)
    unit = Unit(
        command.source, Treatment.COMPILED, Origin(place), read_flags(arguments, command.folder, windows)
    )
    unit.origins = {
        "device_debug": Origin(
            place, why_no_g or "the option is not in the file's compile command", advice.device_debug
        ),
        "host_debug": Origin(place, "the file's compile command has no -g", advice.host_debug),
        "codes": Origin(place, remedy=advice.architecture),
    }
    return unit


def build_of(project: Path, commands: Iterable[Command], otherwise: Advice, configuration: str = "") -> Build:
    listed = list(commands)
    windows = any(is_windows_path(str(command.source)) for command in listed)
    build = Build(project, configuration, [configuration] if configuration else [], windows)
    build.units = [unit_of(command, windows, advice_for(command.words, otherwise)) for command in listed]
    if origin := next((unit.origin for unit in build.units if unit.flags.runtime == "MDd"), None):
        remedy = "Build with /MTd. In CMake, set CMAKE_MSVC_RUNTIME_LIBRARY to MultiThreadedDebug."
        build.debug_runtime = Origin(origin.place, "the runtime library is /MDd", remedy)
    return build
