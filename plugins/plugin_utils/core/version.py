"""Version numbers such as 12.4.1, which compare numerically and print exactly as they were written."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

_DOTTED = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")


@dataclass(frozen=True, order=True, slots=True)
class Version:
    parts: tuple[int, ...]
    text: str = field(compare=False)

    @classmethod
    @lru_cache(maxsize=4096)
    def parse(cls, text: str) -> Self:
        if not _DOTTED.fullmatch(text):
            raise ValueError(f"{text!r} is not a version")
        return cls(tuple(map(int, text.split("."))), text)

    @classmethod
    def find(cls, text: str) -> Self | None:
        """Return the first version number in a text, such as a tool's --version output, or None if there is none."""
        match = _DOTTED.search(text)
        return cls.parse(match[0]) if match else None

    @property
    def major(self) -> int:
        return self.parts[0]

    @property
    def release(self) -> "Version":
        """Return the first two parts of the version. For example, return 12.4 for 12.4.131."""
        return self if len(self.parts) <= 2 else Version.parse(".".join(self.text.split(".")[:2]))

    def matches(self, wanted: "Version") -> bool:
        """Return True if this version equals `wanted` or starts with it. For example, 580.82.07 matches 580."""
        return self.parts[: len(wanted.parts)] == wanted.parts

    def __str__(self) -> str:
        return self.text
