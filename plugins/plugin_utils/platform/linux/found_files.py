"""The files that our roles write on a Linux host, as they are."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ....module_utils.checksums import digest
from ...core.shapes import departure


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

    def record(self, path: str, shape: Any = dict) -> dict[str, Any]:
        """For a file of ours that can be written anew. Empty if it is missing or damaged."""
        try:
            record = json.loads(self.text(path))
        except ValueError:
            return {}
        if not isinstance(record, dict) or record.pop("format", None) != 1 or departure(record, shape):
            return {}
        return record
