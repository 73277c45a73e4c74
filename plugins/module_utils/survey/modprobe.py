"""Reads the lines of modprobe's configuration that affect the GPUs."""

from __future__ import annotations

import re
from typing import Any

from .files import config_files, text_of

FOLDERS = ("/etc/modprobe.d", "/run/modprobe.d", "/usr/local/lib/modprobe.d", "/lib/modprobe.d")
_LINE = re.compile(
    r"(?mi)^[ \t]*((?:blacklist|options|install|alias|softdep)[ \t]+"
    r"(?:nouveau|nova|nvidia|(?:vfio|pci)[-_:]\S*[^#\n]*10de)[^#\n]*)"
)


def _words(line: str) -> list[str]:
    """Split a modprobe line into words, and drop the parts that could be secret.

    Of an `install` command, keep only the program name and whether the command loads a module.
    """
    # Remove quotes, because Ubuntu's gpu-manager puts a whole option in quotes.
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
        for file in config_files(FOLDERS)
        for line in _LINE.findall(text_of(file).replace("\\\n", ""))
    ]
