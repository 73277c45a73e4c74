"""See that a locked build's files are all to be had, before a host is changed."""

import fcntl
from collections.abc import Callable, Collection
from pathlib import Path

from ..conda.source import channel_of
from ..downloads import Downloader
from ..model.desired import Desired
from .bundle import files_of
from .lock import MANIFEST, downloads_of, read_lock

_INSTALLING = {"nvidia_driver", "cuda_toolkit", "nsight"}


def require_files(
    desired: Desired, roles: Collection[str], notes_file: Path, say: Callable[[str], None]
) -> None:
    downloader = Downloader.of(desired)
    if downloader.bundle:
        # A run reads a bundle once, whichever host asks first.
        with notes_file.open("a+") as notes:
            fcntl.flock(notes, fcntl.LOCK_EX)
            notes.seek(0)
            if f"{downloader.bundle}\n" not in notes.readlines():
                downloader.fetch(files_of(read_lock(downloader.bundle / MANIFEST), ""), say)
                notes.write(f"{downloader.bundle}\n")
    elif _INSTALLING.intersection(roles):
        downloader.fetch(list(downloads_of(dict(desired.build or {}), channel_of(desired))), say)
