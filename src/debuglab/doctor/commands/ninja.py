"""Read the compile commands from Ninja files. Ninja is not run, because expanding the files' variables is enough."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..diagnosis import Place
from ..files import exists, locate, read_text
from ..nvcc import arguments_of_nvcc, compiles_any_source_as_cuda, split_command
from .command import MAX_LISTING_MIB, Command

_MAX_DEPTH = 16
_MAX_VALUE_LENGTH = 1 << 20
_REFERENCE = re.compile(r"\$(?:([$ :])|\{([\w.-]+)\}|([\w-]+))")
_BUILD = re.compile(r"build ((?:\$.|[^:$])+): *(\S+)((?:\$.|[^|$])*)")
_PATH = re.compile(r"(?:\$.|[^ $])+")
_SOURCE = re.compile(r"\.(cu|cpp|cc|cxx|c)(?= |$)", re.IGNORECASE)
_HOLDS_FLAGS = re.compile(r"flags$|^args$", re.IGNORECASE)


class Binding(NamedTuple):
    value: str
    place: Place | None = None


@dataclass
class Block:
    heading: str
    place: Place
    bindings: dict[str, Binding] = field(default_factory=dict)


def _blocks(path: Path) -> Iterator[Block]:
    """Yield each unindented line of a Ninja file, together with the indented `name = value` lines below it."""
    block, begun = None, list[str]()
    for number, line in enumerate(read_text(path, MAX_LISTING_MIB).body.splitlines(), 1):
        if not begun and (not line.strip() or line.lstrip().startswith("#")):
            continue
        line = line.lstrip() if begun else line
        if (len(line) - len(line.rstrip("$"))) % 2:
            begun.append(line[:-1])
            continue
        place, line, begun = Place(path, number - len(begun)), "".join([*begun, line]), []
        if block and line.startswith(" "):
            name, __, value = line.partition("=")
            block.bindings[name.strip()] = Binding(value.strip(), place)
        else:
            yield from [block] if block else []
            block = Block(line, place)
    yield from [block] if block else []


def _expand(text: str, scope: Mapping[str, Binding]) -> str:
    room = _MAX_VALUE_LENGTH

    def value(found: re.Match[str]) -> str:
        nonlocal room
        piece = found[1] or scope.get(found[2] or found[3], Binding("")).value
        if (room := room - len(piece)) < 0:
            raise UserError(f"a value in Ninja's files grows past {_MAX_VALUE_LENGTH} characters")
        return piece

    return _REFERENCE.sub(value, text) if "$" in text else text


def commands_in(path: Path, folder: Path) -> Iterator[Command]:
    """Yield the CUDA compile commands in a Ninja file. `folder` is the folder where Ninja runs."""
    return _read(path, folder, {}, {}, 0)


def _read(
    path: Path, folder: Path, scope: dict[str, Binding], rules: dict[str, str], depth: int
) -> Iterator[Command]:
    if depth > _MAX_DEPTH:
        raise UserError(f"{path} includes itself, or Ninja's files are nested too deep")
    for block in _blocks(path):
        keyword, __, rest = block.heading.partition(" ")
        if keyword == "build":
            if (statement := _BUILD.match(block.heading)) and _SOURCE.search(statement[3]):
                yield from _command(statement, block, folder, scope, rules.get(statement[2], ""))
        elif keyword == "rule":
            rules[rest.strip()] = block.bindings.get("command", Binding("")).value
        elif keyword in ("include", "subninja"):
            if not exists(other := locate(folder, _expand(rest, scope))):
                raise UserError(f"{path} needs {other}, which is missing")
            is_shared = keyword == "include"
            yield from _read(
                other,
                folder,
                scope if is_shared else dict(scope),
                rules if is_shared else dict(rules),
                depth + 1,
            )
        elif "=" in block.heading:
            name, __, value = block.heading.partition("=")
            scope[name.strip()] = Binding(_expand(value.strip(), scope), block.place)


def _command(
    statement: re.Match[str], block: Block, folder: Path, scope: dict[str, Binding], rule: str
) -> Iterator[Command]:
    sources = [_expand(word, scope) for word in _PATH.findall(statement[3])]
    own = {name: Binding(_expand(value, scope), place) for name, (value, place) in block.bindings.items()}
    own |= {"in": Binding(" ".join(sources)), "out": Binding(_expand(statement[1], scope))}
    whole = ChainMap(own, scope)
    line, has_cuda_source = _expand(rule, whole), any(source.lower().endswith(".cu") for source in sources)
    if not line or not (has_cuda_source or "nvcc" in line.lower()):
        return
    words = split_command(line, bool(re.search(r"\.exe\b", line, re.IGNORECASE)))
    is_nvcc = arguments_of_nvcc(words) is not None
    # A step that is not a compilation, such as a copy, may also have a .cu file as its input.
    if not is_nvcc and not {"-c", "/c"} & set(words):
        return
    used = (found[2] or found[3] or "" for found in _REFERENCE.finditer(rule))
    flags = [
        whole[name].place
        for name in used
        if _HOLDS_FLAGS.search(name) and name in whole and whole[name].value
    ]
    for source in sources:
        if source.lower().endswith(".cu") or (is_nvcc and compiles_any_source_as_cuda(words)):
            yield Command(locate(folder, source), words, folder, next(filter(None, flags), block.place))
