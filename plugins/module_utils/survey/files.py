"""The files that our roles write."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import records
from ..checksums import digest
from .context import Context

_OURS = (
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
_PARSED = (".json", ".nft", "versionlock.list")  # the others are only compared
_LONGEST = 1 << 18


def text_of(path: Path) -> str:
    """Nothing for a file that isn't there."""
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def layered(folders: Iterable[str]) -> list[Path]:
    """A .d configuration in the order in which it is read. A name in an earlier folder hides the same in a later."""
    files: dict[str, Path] = {}
    for folder in folders:
        for file in Path(folder).glob("*.conf"):
            files.setdefault(file.name, file)
    return [files[name] for name in sorted(files)]


def managed(context: Context) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for pattern in _OURS:
        for file in Path("/").glob(pattern):
            with contextlib.suppress(IsADirectoryError):
                if file.is_symlink():
                    found[str(file)] = {"link": str(file.readlink())}
                else:
                    text = file.read_text(errors="replace")[:_LONGEST]
                    content = {"text": text} if file.name.endswith(_PARSED) else {"sha256": digest(text)}
                    found[str(file)] = {**content, "written": file.stat().st_mtime}
    return found
