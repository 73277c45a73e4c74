"""What the checks read of a modulefile. Its text stays on the host."""

from __future__ import annotations

import re

from .checksums import digest

_OUR_HEADER = re.compile(r"#%Module1.0\n# Managed by debuglab.*\n")


def modulefile_evidence(text: str) -> dict[str, str]:
    header = _OUR_HEADER.match(text)
    return {"header": header[0] if header else "", "sha256": digest(text)}
