"""The folder that has the repositories' index and the downloaded files, from the preparation to the change."""

import contextlib
import shutil
from pathlib import Path

FOLDER = Path("/var/cache/debuglab/prepared")


def discard() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    with contextlib.suppress(OSError):
        FOLDER.parent.rmdir()
