"""Writes a file atomically. This code runs on hosts and on the controller, and the controller may run Windows."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path


def write_atomic(path: Path, data: bytes, mode: int = 0o644, apply_umask: bool = False) -> None:
    """Replace the file atomically, and wait until the data is on disk, because a reboot may follow."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o755)
    draft = path.with_name(f".{os.urandom(6).hex()}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode & 0o777)) as file:
            file.write(data)
            file.flush()
            if not apply_umask:
                draft.chmod(mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # Sync the folder too, because it stores the new file name. Windows and some file systems can't sync a folder.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
