"""The lines in modprobe's files that bear on the GPUs."""

from __future__ import annotations

import re
from typing import Any

from .files import layered, text_of

FOLDERS = ("/etc/modprobe.d", "/run/modprobe.d", "/usr/local/lib/modprobe.d", "/lib/modprobe.d")
_LINE = re.compile(
    r"(?mi)^[ \t]*((?:blacklist|options|install|alias|softdep)[ \t]+"
    r"(?:nouveau|nova|nvidia|(?:vfio|pci)[-_:]\S*[^#\n]*10de)[^#\n]*)"
)


def _words(line: str) -> list[str]:
    """A command can hold anything. The checks read its program, and whether it loads a module."""
    # Ubuntu's gpu-manager puts a whole option in quotes.
    words = [word.strip('"') if word.startswith('"') else word for word in line.split()]
    if words[0] == "install":
        loads = re.findall("modprobe|insmod", " ".join(words[3:]))[:1]
        return words[:3] + ["..."] * (len(words) > 3) + [*loads, "..."] * bool(loads)
    return [
        word if re.fullmatch(r"NVreg_.*|[^=]*(=[\d,:a-fx]*)?", word) else word.split("=")[0] for word in words
    ]


def modprobe_lines() -> list[dict[str, Any]]:
    return [
        {"file": str(file), "written": file.stat().st_mtime, "words": _words(line)}
        for file in layered(FOLDERS)
        for line in _LINE.findall(text_of(file).replace("\\\n", ""))
    ]
