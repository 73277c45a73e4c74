"""Make small edits to a project file, and leave every other byte unchanged."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, cast
from xml.sax.saxutils import escape

from ..files import Text
from ..xmltree import Node

_START_TAG = re.compile(rb"""<([^\s/>]+)(?:"[^"]*"|'[^']*'|[^>"'])*?(/?)>""")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Editor:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.data = text.content.encode("utf-8", "surrogatepass")
        indented = re.search(r"\n([ \t]+)<", text.content)
        self.step = indented[1] if indented else ""

    def apply(self, edits: Iterable[Edit]) -> Text:
        data = self.data
        for start, end, text in sorted(set(edits), reverse=True):
            data = data[:start] + text.encode() + data[end:]
        return replace(self.text, content=data.decode("utf-8", "surrogatepass"))

    def set_text(self, node: Node, value: str) -> Edit:
        tag = self._start_tag(node)
        if tag[2]:
            return Edit(tag.end() - 2, tag.end(), f">{escape(value)}</{tag[1].decode()}>")
        return Edit(tag.end(), node.close, escape(value))

    def add_after(self, node: Node, lines: list[str]) -> Edit:
        tag = self._start_tag(node)
        end = tag.end() if tag[2] else self.data.index(b">", node.close) + 1
        return Edit(end, end, "".join(self._line_start(node) + line for line in lines))

    def add_inside(self, node: Node, lines: list[str]) -> Edit:
        if node.children:
            return self.add_after(node.children[-1], lines)
        tag, outer = self._start_tag(node), self._line_start(node)
        body = "".join(outer + (self.step if outer else "") + line for line in lines)
        if tag[2]:
            return Edit(tag.end() - 2, tag.end(), f">{body}{outer}</{tag[1].decode()}>")
        return Edit(tag.end(), tag.end(), body if node.text else body + outer)

    def wrap(self, tag: str, lines: list[str], attributes: str = "") -> list[str]:
        return [f"<{tag}{attributes}>", *(self.step + line for line in lines), f"</{tag}>"]

    def _start_tag(self, node: Node) -> re.Match[bytes]:
        """Return the match for the XML node's start tag.

        The pattern always matches, because the XML parser found an element at the node's position.
        """
        return cast(re.Match[bytes], _START_TAG.match(self.data, node.start))

    def _line_start(self, node: Node) -> str:
        """Return the line break and indentation before an element, or "" if the element does not start its line."""
        before = re.search(rb"(\r\n|\n|\r)[ \t]*\Z", self.data[max(node.start - 400, 0) : node.start])
        return before[0].decode() if before else ""
