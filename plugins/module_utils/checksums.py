"""Checksums of files. Python 3.9, which hosts may have, lacks hashlib.file_digest."""

from __future__ import annotations

import hashlib
from pathlib import Path


def sha256_of(path: Path) -> str:
    whole = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            whole.update(block)
    return whole.hexdigest()


def digest(text: str) -> str:
    """By this a file is compared with the text that it should have, and its own text stays on the host."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
