"""Reads NVIDIA's Container Device Interface (CDI) specs.

The controller parses the specs, because hosts may have no YAML library.
"""

from __future__ import annotations

import contextlib
import os
import re
import stat
from pathlib import Path
from typing import Any

# If two folders define a CDI device with the same name, the later folder in this list wins.
_FOLDERS = ("/etc/cdi", "/var/run/cdi")
_MAX_CHARACTERS = 1 << 20
_SETTING = (
    r"""\b(?:cdiVersion|kind|name|path|hostPath|containerPath|major)["']?[ \t]*:[ \t]*["']?[^\s"',}\]]+"""
)
_KEY = r"""\b(?:devices|containerEdits|deviceNodes|mounts|hooks|options|type)(?=["']?[ \t]*:)"""
_KEPT_OR_WORD = re.compile(rf"({_SETTING}|{_KEY}|\b(?:true|false|null)\b|\\u[0-9a-f]{{4}}|\\.)|(\d+\b)|\w+")


def without_values(text: str) -> str:
    """Return the CDI spec with a placeholder for every word that debuglab's checks do not read.

    The result is still valid YAML or JSON, with the structure of the original CDI spec. A spec can set any environment
    variable, so it may contain secrets.
    """
    text = re.sub(r"(?m)(^|\s)#[^\"'\n]*$", r"\1", text)
    return _KEPT_OR_WORD.sub(lambda match: match[1] or ("0" if match[2] else "x"), text)


def _major_numbers(text: str) -> dict[str, int | None]:
    """Return the major device number of each existing path in the spec.

    A path that is not a character device gets None instead of a major number.
    """
    found: dict[str, int | None] = {}
    for path in {"/dev/nvidiactl", *re.findall(r"""[pP]ath["']?[ \t]*:[ \t]*["']?(/[^\s"',}\]]+)""", text)}:
        with contextlib.suppress(OSError):
            status = Path(path).stat()
            found[path] = os.major(status.st_rdev) if stat.S_ISCHR(status.st_mode) else None
    return found


def specs() -> list[dict[str, Any]]:
    found = []
    for file in (file for folder in _FOLDERS for file in sorted(Path(folder).glob("*"))):
        if file.suffix not in (".yaml", ".json") or not file.is_file():
            continue
        text = file.read_text(errors="replace")[:_MAX_CHARACTERS]
        # Also match by file name, because a truncated spec may have lost its `kind` line.
        if re.search(r"nvidia\.com/gpu(?![\w=.-])", text) or file.stem == "nvidia":
            is_public = bool(file.stat().st_mode & stat.S_IROTH and file.parent.stat().st_mode & stat.S_IXOTH)
            text = without_values(text)
            found.append(
                {"file": str(file), "is_public": is_public, "text": text, "paths": _major_numbers(text)}
            )
    return found
