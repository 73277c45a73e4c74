"""Find the nvcc commands in a line of a log, a shell script or a Makefile rule."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..diagnosis import Place
from ..files import join, locate
from ..gaps import gap, one_of, shown
from ..nvcc import arguments_of_nvcc, compiles_any_source_as_cuda, split_command
from .command import Command

_PIECE = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^;&|]|(?<=>)&)+""")
_ON_WINDOWS = re.compile(r"nvcc\.exe|\b[A-Z]:\\", re.IGNORECASE)
_PROMPT = re.compile(r"\s*(?:\d+>)?\s*(?:PS )?([A-Za-z]:\\[^>\"]*)>")
_ENTERING = re.compile(r"(Entering|Leaving) directory [`'\"\u2018](.+)['\"\u2019]")
_SUBSTITUTION = re.compile(r"\$\([^()]*\)|`[^`]*`|\$\{[^{}]*\}|\$(?:\w+|[@*])")
_ASSIGNMENT = re.compile(r"NVCC_(?:PRE|AP)PEND_FLAGS=(.*)", re.DOTALL)
# With these options, nvcc writes a dependency list or preprocessed text instead of compiled code.
_NO_CODE = {"-M", "-MM", "-E", "--generate-dependencies", "--preprocess", "--dryrun", "-dryrun"}
_VALUE_FOLLOWS = {"-o", "-MT", "-MF", "-include", "--dependency-output"}
_HOST_SUFFIXES = (".cpp", ".cc", ".cxx", ".c")


def _left_to_the_shell(found: re.Match[str]) -> str:
    reason = f"only the shell knows the value of {shown(found[0])}"
    return one_of(reason, "") if "pkg-config" in found[0] else gap(reason)


def commands_in_line(line: str, folder: Path, place: Place) -> Iterator[Command]:
    windows = bool(_ON_WINDOWS.search(line))
    if windows and (prompt := _PROMPT.match(line)):
        folder, line = Path(join(folder, prompt[1])), line[prompt.end() :]
    # The $ in a prompt such as user@host:~$ and in the rpath $ORIGIN is not a shell variable.
    line = _SUBSTITUTION.sub(_left_to_the_shell, line.replace("$ORIGIN", "ORIGIN"))
    for piece in [line] if windows and "&&" not in line else _PIECE.findall(line):
        words = split_command(piece, windows)
        if "cd" in words[-3:-1]:
            folder = locate(folder, words[-1])
        arguments = arguments_of_nvcc(words)
        # Skip text that only mentions nvcc, such as an error message from nvcc.
        if not arguments or _NO_CODE & set(arguments) or not re.match(r"[-@\0\2]|\S+\.\w+$", arguments[0]):
            continue
        given = (_ASSIGNMENT.fullmatch(word) for word in words[: -len(arguments)])
        words += [word for flags in given if flags for word in flags[1].split()]
        suffixes = (".cu", *_HOST_SUFFIXES) if compiles_any_source_as_cuda(words) else (".cu",)
        for before, word in zip(["", *arguments], arguments, strict=False):
            if word.lower().endswith(suffixes) and not word.startswith("-") and before not in _VALUE_FOLLOWS:
                yield Command(locate(folder, shown(word)), words, folder, place)


def commands_in_log(lines: Iterable[str], path: Path, folder: Path) -> list[Command]:
    """Return the nvcc commands in a log. If two commands have the same source and output file, keep the last."""
    found: dict[tuple[Path, str], Command] = {}
    folders, begun, first = [folder], list[str](), 0
    for number, line in enumerate(lines, 1):
        if not begun and "nvcc" not in line.lower():
            if " directory " in line and (change := _ENTERING.search(line)):
                folders = (
                    [*folders, locate(folder, change[2])]
                    if change[1] == "Entering"
                    else folders[:-1] or [folder]
                )
            continue
        first = first if begun else number
        begun.append(line.rstrip().removesuffix("\\"))
        if line.rstrip().endswith("\\"):
            continue
        line, begun = " ".join(begun), []
        # Skip comments, and skip MSBuild's error MSB3721, which repeats the command.
        if "MSB3721" not in line and not re.match(r"\s*#(?!\d)", line):
            for command in commands_in_line(line, folders[-1], Place(path, first)):
                output = next(
                    (b for a, b in zip(command.words, command.words[1:], strict=False) if a == "-o"), ""
                )
                found[command.source, output] = command
    return list(found.values())
