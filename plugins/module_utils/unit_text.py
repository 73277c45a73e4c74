"""The text of a systemd unit, which the host and the controller have to shorten alike."""

from __future__ import annotations

import re
from collections.abc import Collection


def without_orderings(text: str, names: Collection[str]) -> str:
    """A unit's text, with these units taken out of its After= and Before=."""

    def shorten(line: re.Match[str]) -> str:
        kept = [name for name in line[2].split() if name not in names]
        return f"{line[1]}={' '.join(kept)}\n" if kept else ""

    return re.sub(r"(?m)^(After|Before)=(.*)\n", shorten, text)
