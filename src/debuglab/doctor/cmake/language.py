"""Parse the command calls in a CMake file, with their line numbers. The CMake code is not evaluated."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..diagnosis import Place
from ..files import exists, locate, read_text

_MAX_BRACKETS_DEPTH = 100
_MAX_FILES = 2000
_TOKEN = re.compile(
    r"""\s+|\#\[(=*)\[(?:.*?\]\1\]|.*)|\#[^\n]*
    |\[(=*)\[(?P<long>.*?)(?:\]\2\]|\Z)|"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?P<bracket>[()])
    |(?P<word>(?:[^\s()\#"\\]|\\.|"(?:[^"\\\n]|\\.)*+")++)|(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_OWN_FOLDER = re.compile(r"\$\{CMAKE_CURRENT_(LIST|SOURCE)_DIR\}")
_TOP_FOLDER = re.compile(r"\$\{(CMAKE|PROJECT)_SOURCE_DIR\}")


class Call(NamedTuple):
    name: str  # in lower case
    arguments: list[str]
    place: Place


def calls_in(path: Path) -> Iterator[Call]:
    text = read_text(path).body
    call, depth, line, position = Call("", [], Place(path, 1)), 0, 1, 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "bracket":
            depth += 1 if token[0] == "(" else -1
            if depth == 0:
                yield call
        elif kind and depth:
            call.arguments.append(token[kind])
        elif kind:
            line, position = line + text.count("\n", position, token.start()), token.start()
            call = Call(token[0].lower(), [], Place(path, line))
        if kind == "stray" or not 0 <= depth <= _MAX_BRACKETS_DEPTH:
            raise UserError(
                f"{path}:{line}: a quote or bracket is not matched, or brackets are nested too deep"
            )
    if depth:
        raise UserError(f"{path}:{line}: cut short: {call.name}( is never closed")


def calls_of_project(top: Path) -> list[Call]:
    """Return the project's CMake command calls in the order in which CMake reads them.

    Subfolders and included files are followed if their path is written literally.
    """
    calls: list[Call] = []
    seen: set[Path] = set()

    def visit(path: Path, chain: tuple[Path, ...]) -> None:
        seen.add(path)
        if len(seen) > _MAX_FILES or len(chain) > _MAX_BRACKETS_DEPTH:
            raise UserError(f"{top} reaches more than {_MAX_FILES} files, or they are nested too deep")
        conditions = 0
        for call in calls_in(path):
            calls.append(call)
            conditions += call.name in ("if", "function", "macro", "include_guard")
            conditions -= call.name in ("endif", "endfunction", "endmacro")
            if call.name in ("add_subdirectory", "include") and call.arguments:
                name = _OWN_FOLDER.sub(".", call.arguments[0])
                name = _TOP_FOLDER.sub(lambda _: top.parent.as_posix(), name)
                inner = locate(path.parent, name if call.name == "include" else f"{name}/CMakeLists.txt")
                if inner in (*chain, path) and not conditions:
                    raise UserError(f"{path}:{call.place.line}: {inner.name} includes itself")
                if inner not in seen and exists(inner) and inner.is_file():
                    visit(inner, (*chain, path))

    visit(top, ())
    return calls
