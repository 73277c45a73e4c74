"""Defines the folder that keeps the repository index and the downloaded packages until they are installed."""

import contextlib
import shutil
from pathlib import Path

FOLDER = Path("/var/cache/debuglab/prepared")


def discard() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    with contextlib.suppress(OSError):
        FOLDER.parent.rmdir()
