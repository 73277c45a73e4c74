"""Expand MSBuild's $(Property) references and property functions, such as `$(Name.ToLower())`.

As in MSBuild, a value keeps its escapes (%3B) until it is used.
"""

import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

from ..gaps import gap, reason_of
from .functions import Value, as_text, call_method, call_static

MAX_VALUE_LENGTH = 1 << 20
_PLAIN = re.compile(r"\$\(\s*([A-Za-z_][\w-]*)\s*\)")
_HEAD = re.compile(r"\s*(?:\[([\w.]+)\]\s*::\s*(\w+)|([A-Za-z_][\w-]*))")
_MEMBER = re.compile(r"\s*\.\s*(\w+)|\[([0-9]+)\]")
_PUNCTUATION = re.compile(r"[()'\"`,]")
_SPECIAL = re.compile(r"[%;*?$@]")
# Do not unescape these control characters, because gaps.py uses them as markers.
_ESCAPES = re.compile(r"(?:%(?!0[012])[0-9a-fA-F]{2})+")


class InvalidExpression(Exception):
    """MSBuild would reject the expression, or the expression exceeds a limit.

    The module evaluator.py catches this exception, and adds the project file's name and line number to the message.
    """


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"%{ord(match[0]):02X}", text)


def unescape(text: str) -> str:
    return _ESCAPES.sub(lambda match: unquote(match[0], "latin-1"), text) if "%" in text else text


def split_arguments(text: str, opening: int) -> tuple[list[str], int] | None:
    """Return the arguments inside the brackets that start at `opening`, and the index after the closing bracket."""
    depth, quote, start, arguments = 0, "", opening + 1, []
    for match in _PUNCTUATION.finditer(text, opening):
        mark = match[0]
        if quote:
            quote = "" if mark == quote else quote
        elif mark in "'\"`":
            quote = mark
        elif mark == "(":
            depth += 1
        elif depth == 1:
            arguments.append(text[start : match.start()].strip())
            start = match.end()
            if mark == ")":
                return [] if arguments == [""] else arguments, start
        elif mark == ")":
            depth -= 1
    return None


class Expander:
    def __init__(self, lookup: Callable[[str], str], folder: Path) -> None:
        self.lookup = lookup
        self.folder = folder

    def expand(self, text: str) -> str:
        if "$(" not in text:
            return text
        pieces, position, length = [], 0, 0
        while (start := text.find("$(", position)) >= 0:
            if plain := _PLAIN.match(text, start):
                value, end = self.lookup(plain[1]), plain.end()
            elif brackets := split_arguments(text, start + 1):
                end = brackets[1]
                value = self._function(text[start + 2 : end - 1])
            else:
                break
            pieces += [text[position:start], value]
            position, length = end, length + len(value)
            if length > MAX_VALUE_LENGTH:
                raise InvalidExpression(f"a value grows past {MAX_VALUE_LENGTH} characters")
        return "".join(pieces) + text[position:]

    def _function(self, body: str) -> str:
        if not body.strip():
            return ""
        try:
            value = self._chain(body)
        except _Gap as unknown:
            return gap(str(unknown))
        except (ArithmeticError, LookupError, TypeError, ValueError, re.error):
            return gap(f"debuglab can't evaluate $({body.strip()})")
        return ";".join(map(escape, value)) if isinstance(value, list) else escape(as_text(value))

    def _chain(self, body: str) -> Value:
        head = _HEAD.match(body)
        if not head:
            raise ValueError(body)
        value: Value
        if head[3]:
            value, position = self._known(self.lookup(head[3])), head.end()
        else:
            arguments, position = self._arguments(body, head.end())
            value = call_static(head[1], head[2], arguments, self.folder, self.lookup)
        while member := _MEMBER.match(body, position):
            arguments, position = self._arguments(body, member.end())
            value = call_method(value, member[1] or "item", arguments if member[1] else [member[2]])
            if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH:
                raise InvalidExpression(f"a value grows past {MAX_VALUE_LENGTH} characters")
        if body[position:].strip():
            raise ValueError(body)
        return value

    def _arguments(self, body: str, position: int) -> tuple[list[str], int]:
        if not body[position:].lstrip().startswith("("):
            return [], position
        brackets = split_arguments(body, body.index("(", position))
        if not brackets:
            raise ValueError(body)
        written, end = brackets
        bare = [text[1:-1] if text[:1] in ("'", '"', "`") else text for text in written]
        return [self._known(self.expand(text)) for text in bare], end

    @staticmethod
    def _known(text: str) -> str:
        if reason := reason_of(text):
            raise _Gap(reason)
        return unescape(text)


class _Gap(Exception):
    pass
