"""Find the first occurrence of each of many phrases in a log, in one pass and with constant memory.

Several hundred regular expressions would take minutes over a large log. To save time, the log is read in
blocks, and the regular expression for an error message runs only on the blocks that contain all of the message's words.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import IO, NamedTuple

_BLOCK = 1 << 16
# Blocks overlap, so that one block always holds a whole phrase and the text around it.
_OVERLAP, _MARGIN = 2048, 256
_SHOWN_BEFORE, _SHOWN_AFTER = 120, 200
_MAX_NUMBERS = 1000
_MANY_PATTERNS = 20

# This table turns each digit into 0 and each punctuation mark into a space.
# Most lines of a log then become identical, and only the distinct lines need to be split into words.
_OUTLINE = re.sub(rb"[1-9]", b"0", re.sub(rb"[^a-z0-9\n]", b" ", bytes(range(256))))
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}[mK]")
# Ansible prints a command's output as JSON, with \n for a line break. The \n in \nvcc.exe is not a line break.
_ESCAPED_NEWLINE = re.compile(rb"\\r\\n|\\n(?!vcc|vidia)")
# An error name after ==, != or `case` is source code that a compiler or a traceback quotes, not a real error.
_QUOTED_CODE = re.compile(rb"(?:[\w)] [=!]= |\bcase )\Z")
_PART = re.compile(r"`[^`]*`|\.\.\.|#|(?<=[a-z0-9])_(?=[a-z0-9])|[a-z0-9]+", re.IGNORECASE)
_CHOICE = re.compile(r"`[^`]*`|\{([^}]*)\}")
_NUMBER = re.compile(r"#(\d*)")


class Hit(NamedTuple):
    line: int
    text: str


def spellings(phrase: str) -> list[str]:
    """Return every variant of the phrase, with each {a,b} replaced by one of its choices."""
    for choice in _CHOICE.finditer(phrase) if "{" in phrase else ():
        if choice[1] is not None:
            head, tails = phrase[: choice.start()], spellings(phrase[choice.end() :])
            return [head + word + tail for word in choice[1].split(",") for tail in tails]
    return [phrase]


def _whole(word: str) -> str:
    # `re` searches much faster if the expression starts with the word and not with a lookbehind.
    return f"{word}(?<![a-z0-9]{word})(?![a-z0-9])"


class _Pattern:
    """This class searches a log for one wording of a known error message.

    Error messages that differ only in a number, such as Xid 13 and Xid 31, share one pattern.
    """

    def __init__(self, spelling: str) -> None:
        self._parts = [part.lower() if part.isalnum() else part for part in _PART.findall(spelling)]
        self.words = frozenset(part.encode().translate(_OUTLINE) for part in self._parts if part.isalnum())
        self.has_number = "#" in self._parts
        self.phrases: dict[str, list[str]] = {}  # The key is the number in the phrase.
        self.found: dict[bytes, Hit] = {}

    @cached_property
    def pairs(self) -> frozenset[tuple[bytes, bytes]]:
        parts = [part.encode().translate(_OUTLINE) for part in self._parts if part != "_"]
        return frozenset(pair for pair in pairwise(parts) if pair[0].isalnum() and pair[1].isalnum())

    @property
    def is_done(self) -> bool:
        return len(self.found) > self.has_number * _MAX_NUMBERS

    @cached_property
    def expression(self) -> re.Pattern[bytes]:
        first = self._parts[0]
        pieces = [f"{_whole(first)}(?<![a-z0-9]_{first})"]
        for before, part in pairwise(self._parts):
            if part == "_":
                pieces.append(r"\\?_")  # Markdown puts a backslash before an underscore.
            elif part == "...":
                pieces.append(r"[^\r\n]{0,200}?")
            elif part.startswith("`"):
                pieces.append(f"(?:{part[1:-1]})")
            elif part == "#":
                pieces.append(r"[ \t:=('\"\[#]{0,6}(?<![a-z0-9])(?P<number>[0-9]{1,5})(?![a-z0-9]|[.:][0-9])")
            else:
                between = "" if before in ("...", "_") else "[^a-z0-9]{0,100}"
                pieces.append(between + _whole(part))
        return re.compile("".join(pieces).encode())


class _Block:
    def __init__(self, data: bytes, lines_before: int, is_first: bool, is_last: bool) -> None:
        self._data, self._lines_before = data, lines_before
        self._start = 0 if is_first else _MARGIN
        self._end = len(data) if is_last else len(data) - _MARGIN
        self._lower = data.lower()
        self._outline = self._lower.translate(_OUTLINE)
        self._words = set(b" ".join(set(self._outline.split(b"\n"))).split())

    def candidates(self, patterns: list[_Pattern]) -> list[_Pattern]:
        """Return the search patterns whose words all occur in this block of the log.

        If many patterns have all their words in the block, also check the order of the words.
        """
        likely = [pattern for pattern in patterns if pattern.words <= self._words and not pattern.is_done]
        if len(likely) < _MANY_PATTERNS:
            return likely
        tokens = self._outline.split()
        pairs = set(pairwise(tokens))
        return [pattern for pattern in likely if pattern.pairs <= pairs]

    def search(self, pattern: _Pattern) -> None:
        # findall is much faster than the loop below for a log that repeats one error many times.
        if pattern.has_number and set(pattern.expression.findall(self._lower)) <= pattern.found.keys():
            return
        for match in pattern.expression.finditer(self._lower, self._start):
            number = match["number"] if pattern.has_number else b""
            if number in pattern.found or match.end() > self._end:
                continue
            if not _QUOTED_CODE.search(self._lower, max(match.start() - 6, 0), match.start()):
                pattern.found[number] = self._hit(match.start(), match.end())
                if pattern.is_done:
                    return

    def _hit(self, start: int, end: int) -> Hit:
        before = re.split(rb"[\r\n]", self._data[max(start - _SHOWN_BEFORE, 0) : start])[-1]
        after = re.split(rb"[\r\n]", self._data[end : end + _SHOWN_AFTER])[0]
        text = (before + self._data[start:end] + after).decode(errors="ignore")
        opening, closing = "... " * (len(before) == _SHOWN_BEFORE), " ..." * (len(after) == _SHOWN_AFTER)
        line = self._lines_before + self._data.count(b"\n", 0, start) + 1
        return Hit(line, opening + " ".join(text.split()) + closing)


def _blocks(stream: IO[str]) -> Iterator[_Block]:
    kept, lines, is_first, ahead = b"", 0, True, stream.read(_BLOCK)
    while ahead:
        fresh, ahead = ahead, stream.read(_BLOCK) if len(ahead) == _BLOCK else ""
        # A crash or a log rotation can leave NUL characters in a log.
        data = fresh.encode(errors="replace").replace(b"\0", b"")
        kept = _ESCAPED_NEWLINE.sub(b"\r", _COLOUR.sub(b"", kept + data))
        if len(kept) > _OVERLAP or not ahead:
            yield _Block(kept, lines, is_first, not ahead)
            lines += kept.count(b"\n", 0, -_OVERLAP)
            kept, is_first = kept[-_OVERLAP:], False


def scan(stream: IO[str], phrases: Iterable[str]) -> dict[str, Hit]:
    """Return the first occurrence of each phrase that is in the log."""
    patterns: dict[str, _Pattern] = {}
    for phrase in phrases:
        number = _NUMBER.search(phrase)
        for spelling in spellings(_NUMBER.sub("#", phrase)):
            if spelling not in patterns:
                patterns[spelling] = _Pattern(spelling)
            patterns[spelling].phrases.setdefault(number[1] if number else "", []).append(phrase)
    listed = list(patterns.values())
    for block in _blocks(stream):
        for pattern in block.candidates(listed):
            block.search(pattern)
    hits: dict[str, Hit] = {}
    for pattern in patterns.values():
        for found, hit in pattern.found.items():
            for phrase in pattern.phrases.get(found.decode()) or pattern.phrases.get("", []):
                hits[phrase] = min(hit, hits.get(phrase, hit))
    return hits
