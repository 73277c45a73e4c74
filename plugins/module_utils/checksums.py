"""Computes SHA-256 checksums. Hosts may have Python 3.9, which lacks hashlib.file_digest."""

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
    """Return the SHA-256 of a text.

    The controller compares a file with its expected content by this hash, so the content never leaves the host.
    """
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
