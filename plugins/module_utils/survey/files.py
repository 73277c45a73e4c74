"""Reads the files that debuglab's roles write."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import records
from ..checksums import digest
from .context import Context

_MANAGED_FILES = (
    "etc/apt/*.d/*debuglab*",
    "etc/debuglab/*.json",
    "etc/debuglab/*.nft",
    "etc/dnf/plugins/versionlock.list",
    "etc/modprobe.d/debuglab-*",
    "etc/modules-load.d/debuglab-*",
    "etc/profile.d/debuglab-*",
    "etc/sysctl.d/*-debuglab.conf",
    "etc/systemd/system/debuglab-*",
    "etc/systemd/system/*.wants/debuglab-*",
    "etc/systemd/system/multi-user.target.wants/nvidia-*",
    "etc/tmpfiles.d/debuglab.conf",
    "run/debuglab-counters-open",
    "usr/local/lib/debuglab/*.py",
    *(path.lstrip("/") for path in (records.CLAIM.path, records.path_of("*"), records.LEDGER.path)),
)
# Of all other files, only a hash is returned.
_PARSED = (".json", ".nft", "versionlock.list", "debuglab-nvidia.conf")
_MAX_CHARACTERS = 1 << 18


def text_of(path: Path) -> str:
    """Return the file's text, or an empty string if the file does not exist."""
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def config_files(folders: Iterable[str]) -> list[Path]:
    """Return the *.conf files of these folders, sorted by name, which is the order in which they take effect.

    A file in an earlier folder hides a file with the same name in a later folder.
    """
    files: dict[str, Path] = {}
    for folder in folders:
        for file in Path(folder).glob("*.conf"):
            files.setdefault(file.name, file)
    return [files[name] for name in sorted(files)]


def managed(context: Context) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for pattern in _MANAGED_FILES:
        for file in Path("/").glob(pattern):
            with contextlib.suppress(IsADirectoryError):
                if file.is_symlink():
                    found[str(file)] = {"link": str(file.readlink())}
                else:
                    text = file.read_text(errors="replace")[:_MAX_CHARACTERS]
                    content = {"text": text} if file.name.endswith(_PARSED) else {"sha256": digest(text)}
                    found[str(file)] = {**content, "written": file.stat().st_mtime}
    return found
