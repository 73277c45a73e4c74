"""One compile command, and what it means for its source."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..build import Build, Origin, Treatment, Unit
from ..diagnosis import Place
from ..nvcc import arguments_of_nvcc, read_flags
from .advice import Advice, advice_for

LARGEST_LISTING_MIB = 128
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]")


class Command(NamedTuple):
    source: Path
    words: list[str]
    folder: Path
    place: Place
    configuration: str = ""  # where one folder holds several


def is_windows_path(text: str) -> bool:
    return bool(_WINDOWS_PATH.match(text))


def unit_of(command: Command, windows: bool, advice: Advice, why_no_g: str = "") -> Unit:
    place, arguments = command.place, arguments_of_nvcc(command.words)
    if arguments is None:
        compiler = Path(command.words[0]).name if command.words else "nothing"
        if re.fullmatch(r"(cc|c\+\+|(\S+-)?g(cc|\+\+)(-\d+)?|cl(\.exe)?|nothing)", compiler, re.IGNORECASE):
            remedy = "Have nvcc compile it. In CMake, give the file the LANGUAGE property CUDA."
            return Unit(command.source, Treatment.NOT_CUDA, Origin(place, f"{compiler} compiles it", remedy))
        # Clang, or a wrapper of the project's own that may well run nvcc.
        name = "Clang" if "clang" in " ".join(command.words[:2]) else compiler
        origin = Origin(place, f"{name} compiles it", "Run the doctor on the built program.")
        return Unit(command.source, Treatment.UNKNOWN, origin)
    unit = Unit(
        command.source, Treatment.COMPILED, Origin(place), read_flags(arguments, command.folder, windows)
    )
    unit.origins = {
        "device_debug": Origin(place, why_no_g or "its command has none", advice.device_debug),
        "host_debug": Origin(place, "its command has no -g", advice.host_debug),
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
