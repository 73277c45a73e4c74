"""Describe one file to download, by its URL and its checksum."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    size: int | None = None

    @property
    def name(self) -> str:
        return Path(unquote(urlsplit(self.url).path)).name
