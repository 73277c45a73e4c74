"""The files that our roles write on a Linux host, as they are."""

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
    contents: Mapping[str, str | Symlink]  # of a file, the digest of its text
    texts: Mapping[str, str]  # of those that are parsed
    written: Mapping[str, float]
    accepted: frozenset[str]  # a saved survey may mark a file as right, whatever text the role writes now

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
        """For a file of ours that can be written again. None if it is missing or damaged."""
        try:
            return UndoRecord(path, shape).parse(self.text(path))
        except DamagedRecord:
            return None
