"""Parse XML and record the position of each element, so that findings have line numbers and --fix can edit in place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from .diagnosis import Place
from .files import Text

_MAX_DEPTH = 64
MAX_ELEMENTS = 100_000
_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass(eq=False, slots=True)
class Node:
    """An XML element. The element's tag and attribute names are in lower case, and its offsets count UTF-8 bytes."""

    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    start: int
    close: int = 0  # The offset of the end tag, or of the first byte after a self-closing element.
    text: str = ""
    children: list["Node"] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place(self.file, self.line)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def all(self, tag: str) -> Iterator["Node"]:
        """Yield the descendants that have this tag, in document order."""
        for child in self.children:
            if child.tag == tag:
                yield child
            yield from child.all(tag)


def parse_xml(path: Path, text: Text) -> Node:
    top = Node("", {}, path, 0, 0)
    open_nodes = [top]
    count = 0
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    # U+FFFD has the same length in UTF-8 as the surrogate that it replaces, so the offsets stay correct.
    whole = _UNDECODED.sub("\ufffd", text.content).encode()
    data = whole.removeprefix(b"\xef\xbb\xbf").lstrip()
    skipped = len(whole) - len(data)
    skipped_lines = whole.count(b"\n", 0, skipped)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        line = parser.CurrentLineNumber + skipped_lines
        if len(open_nodes) > _MAX_DEPTH:
            raise UserError(f"{path}:{line}: elements are nested more than {_MAX_DEPTH} deep")
        if count > MAX_ELEMENTS:
            raise UserError(f"{path} has more than the {MAX_ELEMENTS} elements that a project may have")
        lowered = {name.lower(): value for name, value in attributes.items()} if attributes else attributes
        node = Node(tag.lower(), lowered, path, line, parser.CurrentByteIndex + skipped)
        open_nodes[-1].children.append(node)
        open_nodes.append(node)

    def end(tag: str) -> None:
        open_nodes.pop().close = parser.CurrentByteIndex + skipped

    def characters(piece: str) -> None:
        if not open_nodes[-1].children:
            open_nodes[-1].text += piece

    def entity(*declaration: object) -> None:
        raise UserError(f"{path}:{parser.CurrentLineNumber}: a project file can't declare XML entities")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = characters, entity
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        raise UserError(f"{path}:{error.lineno + skipped_lines}: cut short or not XML: {reason}") from error
    return top.children[0]
