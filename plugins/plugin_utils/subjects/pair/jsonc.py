"""Edit JSON that has comments, as VS Code writes it. All text outside the edited values stays exactly the same."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

_MAX_DEPTH = 64
_TOKEN = re.compile(
    r'[\s\ufeff]+|//[^\n]*|/\*.*?\*/|(?P<token>"(?:[^"\\\n]|\\.)*"|[\w.+-]+|[][{}:,])|(?P<stray>.)', re.DOTALL
)


@dataclass
class Value:
    start: int
    end: int
    plain: Any  # the parsed value; a dict or list contains Value objects
    members: list["Value"] = field(default_factory=list)
    has_comma: bool = False

    def get(self, key: str) -> "Value | None":
        return self.plain.get(key) if isinstance(self.plain, dict) else None


def parse(text: str) -> Value | None:
    """Parse JSON that may have comments.

    Return None if the text has no value, and raise ValueError if it is invalid.
    """
    tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup)
    first = next(tokens, None)
    try:
        value = _value(first, tokens, 0) if first else None
    except StopIteration:
        raise ValueError("it is cut short") from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    return value


def _unexpected(token: re.Match[str]) -> ValueError:
    return ValueError(
        f"line {token.string.count(chr(10), 0, token.start()) + 1} has an unexpected {token[0][:20]}"
    )


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> Value:
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    if token[0] not in ("{", "["):
        try:
            return Value(token.start(), token.end(), json.loads(token[0], strict=False))
        except ValueError:
            raise _unexpected(token) from None
    is_object = token[0] == "{"
    value = Value(token.start(), 0, {} if is_object else [])
    while (token := next(tokens))[0] != ("}" if is_object else "]"):
        if token[0] == "," and value.members and not value.members[-1].has_comma:
            value.members[-1].has_comma = True
            continue
        if value.members and not value.members[-1].has_comma:
            raise _unexpected(token)
        member = _value(token, tokens, depth + 1)
        if is_object:
            if not isinstance(key := member.plain, str) or next(tokens)[0] != ":":
                raise _unexpected(token)
            member = value.plain[key] = _value(next(tokens), tokens, depth + 1)
        else:
            value.plain.append(member)
        value.members.append(member)
    value.end = token.end()
    return value


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _formatted(text: str, data: Any, indent: str) -> str:
    step = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    newline = "\r\n" if "\r\n" in text else "\n"
    return json.dumps(data, indent=step[1] if step else 4, ensure_ascii=False).replace("\n", newline + indent)


def append(text: str, container: Value, data: Any, key: str | None = None) -> str:
    """Return the text with `data` added at the end of a JSON object or array, after any trailing comment."""
    closing = container.end - 1
    outer = _indent_at(text, container.start)
    step = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    indent, newline = outer + (step[1] if step else "    "), "\r\n" if "\r\n" in text else "\n"
    head = text[:closing].rstrip()
    tail = text[len(head) :] if "\n" in text[len(head) : closing] else newline + outer + text[closing:]
    if container.members and not (last := container.members[-1]).has_comma:
        head = f"{head[: last.end]},{head[last.end :]}"
    label = "" if key is None else f"{json.dumps(key)}: "
    return f"{head}{newline}{indent}{label}{_formatted(text, data, indent)}{tail}"


def set_keys(text: str, start: int, settings: Mapping[str, Any]) -> str:
    """Return the text with these keys set in the JSON object that begins at offset `start`.

    Other keys are kept, also in nested objects.
    """
    for key, data in settings.items():
        container = _at(text, start)
        old = container.get(key)
        if old is None:
            text = append(text, container, data, key)
        elif isinstance(data, Mapping) and isinstance(old.plain, dict):
            text = set_keys(text, old.start, data)
        elif as_data(old) != data:
            text = text[: old.start] + _formatted(text, data, _indent_at(text, old.start)) + text[old.end :]
    return text


def _at(text: str, start: int) -> Value:
    tokens = (token for token in _TOKEN.finditer(text, start) if token.lastgroup)
    return _value(next(tokens), tokens, 0)


def as_data(value: Value) -> Any:
    if isinstance(value.plain, dict):
        return {key: as_data(member) for key, member in value.plain.items()}
    return list(map(as_data, value.plain)) if isinstance(value.plain, list) else value.plain
