"""The current content, on a Linux host, of the files that debuglab's roles write."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

from ....module_utils.checksums import digest
from ....module_utils.records import DamagedRecord, UndoRecord

T = TypeVar("T")


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Files:
    PROBE: ClassVar[str] = "files"
    contents: Mapping[str, str | Symlink]  # by path: the SHA-256 of a regular file, or a Symlink
    texts: Mapping[str, str]  # the full text, only for the files that debuglab parses
    written: Mapping[str, float]
    # The paths that a saved survey marks as correct, even if the role now writes a different text.
    accepted: frozenset[str]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            {
                path: Symlink(row["link"]) if "link" in row else row.get("sha256") or digest(row["text"])
                for path, row in raw.items()
            },
            {path: row["text"] for path, row in raw.items() if "text" in row},
            {path: row["written"] for path, row in raw.items() if "written" in row},
            frozenset(path for path, row in raw.items() if row.get("accepted")),
        )

    def has(self, path: str, content: str | Symlink | None) -> bool:
        if isinstance(content, str):
            return path in self.accepted or self.contents.get(path) == digest(content)
        return self.contents.get(path) == content

    def text(self, path: str) -> str:
        return self.texts.get(path, "")

    def record(self, path: str, shape: type[T]) -> T | None:
        """Parse one of debuglab's record files, and return None if it is missing or damaged.

        Use this only for a record that debuglab can write again.
        """
        try:
            return UndoRecord(path, shape).parse(self.text(path))
        except DamagedRecord:
            return None
