"""Reduces an environment modulefile to its header and hash, so that the file's content never leaves the host."""

from __future__ import annotations

import re

from .checksums import digest

_DEBUGLAB_HEADER = re.compile(r"#%Module1.0\n# Managed by debuglab.*\n")


def modulefile_evidence(text: str) -> dict[str, str]:
    header = _DEBUGLAB_HEADER.match(text)
    return {"header": header[0] if header else "", "sha256": digest(text)}
