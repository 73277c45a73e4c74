"""Find the most recently built CUDA program in a folder."""

import mmap
import os
from contextlib import suppress
from pathlib import Path

from .fatbin import MAGIC

_MAX_DEPTH = 3
_MAX_FILES = 20_000


def newest_program(folder: Path) -> Path | None:
    """Return the newest executable that contains device code."""
    found, seen = [], 0
    for parent, folders, names in os.walk(folder):
        deeper = (
            len(Path(parent).parts) - len(folder.parts) < _MAX_DEPTH
            and (seen := seen + len(names)) < _MAX_FILES
        )
        folders[:] = [
            name for name in folders if deeper and name != "CMakeFiles" and not name.startswith(".")
        ]
        paths = (Path(parent, name) for name in names if ".so" not in name)
        found += [path for path in paths if os.access(path, os.X_OK) and path.is_file()]
    return next(filter(_has_device_code, sorted(found, key=lambda path: -path.stat().st_mtime)), None)


def _has_device_code(path: Path) -> bool:
    with (
        suppress(OSError, ValueError),
        path.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as file,
    ):
        return file[:4] == b"\x7fELF" and file.find(MAGIC) >= 0
    return False
