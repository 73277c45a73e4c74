"""Read the compile commands from a CMake build folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..commands import ninja
from ..commands.command import MAX_LISTING_MIB, Command
from ..diagnosis import Place
from ..files import exists, locate, read_text
from ..nvcc import split_command
from .language import calls_in

_MAKE_VARIABLE = re.compile(r"^(CUDA_\w+) = (.*)$", re.MULTILINE)
_MAKE_COMMAND = re.compile(r"\t(?:cd (?:/d )?(.+?) && )?(.*\$\(CUDA_FLAGS\).*)")


def from_ninja(build: Path) -> Iterator[Command]:
    files = {path: path.stem.removeprefix("impl-") for path in sorted(build.glob("CMakeFiles/impl-*.ninja"))}
    for path, configuration in (files or {build / "build.ninja": ""}).items():
        yield from (
            command._replace(configuration=configuration) for command in ninja.commands_in(path, build)
        )


def target_folders(build: Path) -> list[Path]:
    listed = build / "CMakeFiles/TargetDirectories.txt"
    folders = [Path(line) for line in read_text(listed).body.splitlines()] if exists(listed) else []
    return [folder for folder in folders if folder.is_relative_to(build)] or sorted(build.glob("**/*.dir"))


def from_makefiles(folder: Path, build: Path, windows: bool) -> Iterator[Command]:
    """Yield the CUDA compile commands of one CMake target."""
    flags_file, rules_file = folder / "flags.make", folder / "build.make"
    if not (exists(flags_file) and exists(rules_file)):
        return
    flags = read_text(flags_file).body
    variables = dict(_MAKE_VARIABLE.findall(flags.replace("\r", "")))
    place = Place(flags_file, flags.count("\n", 0, max(flags.find("\nCUDA_FLAGS"), 0)) + 2)
    for line in read_text(rules_file, MAX_LISTING_MIB).body.splitlines() if variables else ():
        if found := _MAKE_COMMAND.match(line):
            command = re.sub(r"\$\((CUDA_\w+)\)", lambda name: variables.get(name[1], ""), found[2])
            words = split_command(command, windows)
            after = [words[n + 1] for n, word in enumerate(words[:-1]) if word in ("-c", "-dc", "-ptx")]
            if after:
                here = locate(build, found[1].strip('"')) if found[1] else build
                yield Command(locate(here, after[0]), words, here, place)


def from_find_cuda(folder: Path, configuration: str) -> Iterator[Command]:
    """Yield the compile commands of CMake's old FindCUDA module, which writes the flags into one script for each
    source file.
    """
    for script in sorted(folder.glob("**/*_generated_*.cmake")):
        values: dict[str, list[str]] = {}
        place = Place(script)
        for call in calls_in(script):
            if call.name == "set" and call.arguments and call.arguments[0] not in values:
                values[call.arguments[0]] = [w for word in call.arguments[1:] for w in word.split(";") if w]
                place = call.place if call.arguments[0] == "CUDA_NVCC_FLAGS" else place
        named = re.search(r"\.(?:o|obj|ptx|cubin|fatbin)\.(\w*)\.cmake$", script.name)
        if values.get("source_file") and (not named or named[1].lower() == configuration.lower()):
            suffix = configuration.upper()
            words = ["nvcc", *values.get("CUDA_NVCC_FLAGS", []), *values.get(f"CUDA_NVCC_FLAGS_{suffix}", [])]
            host = ",".join(
                [*values.get("CMAKE_HOST_FLAGS", []), *values.get(f"CMAKE_HOST_FLAGS_{suffix}", [])]
            )
            yield Command(Path(values["source_file"][0]), [*words, f"-Xcompiler={host}"], folder, place)
