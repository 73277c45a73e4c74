"""Check that every file of a locked build is available, before a host is changed."""

import fcntl
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ..core.desired import Desired
from ..core.download import Download
from ..core.downloads import Downloader
from ..subjects.conda.source import channel_of
from ..subjects.repositories.origin import PACKAGE_ROLES
from .bundle import files_of
from .lock import MANIFEST, downloads_of, read_lock


def conda_archives(desired: Desired, record: dict[str, Any]) -> list[Download]:
    return list(downloads_of({"conda": record}, "" if desired["debuglab_bundle"] else channel_of(desired)))


def require_files(
    desired: Desired, roles: Collection[str], notes_file: Path, say: Callable[[str], None]
) -> None:
    downloader = Downloader.of(desired)
    if downloader.bundle:
        # Only the first host of a run checks the bundle. It notes that in the file, for the other hosts.
        with notes_file.open("a+") as notes:
            fcntl.flock(notes, fcntl.LOCK_EX)
            notes.seek(0)
            if f"{downloader.bundle}\n" not in notes.readlines():
                downloader.fetch(files_of(read_lock(downloader.bundle / MANIFEST), ""), say)
                notes.write(f"{downloader.bundle}\n")
    elif set(PACKAGE_ROLES).intersection(roles):
        downloader.fetch(list(downloads_of(dict(desired.build or {}), channel_of(desired))), say)
