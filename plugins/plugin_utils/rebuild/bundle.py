"""Make a bundle: one folder with a lock and all its files, laid out like the download cache."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.download import Download
from ..core.downloads import Downloader
from ..core.errors import UserError
from .lock import MANIFEST, Lock, downloads_of, write_lock


def files_of(lock: Lock, channel_url: str) -> list[Download]:
    """Return each file of the lock once, even if several builds use it."""
    return list(
        {(d.sha256, d.name): d for build in lock["builds"] for d in downloads_of(build, channel_url)}.values()
    )


def gather(
    lock: Lock, folder: Path, channel_url: str, downloader: Downloader, say: Callable[[str], None]
) -> str:
    """Put every file that the lock file lists into the folder, and verify each checksum.

    Return a line of text with the number of files and their total size.
    """
    if folder.exists() and {path.name for path in folder.iterdir()} - {"files", MANIFEST}:
        raise UserError(f"{folder} has files that are not part of a bundle. Name a new or empty folder.")
    downloads, into = files_of(lock, channel_url), replace(downloader, cache=folder, bundle=None)
    for download in downloads:
        if downloader.path(download).exists() and not into.path(download).exists():
            into.path(download).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(downloader.path(download), into.path(download))
    paths = into.fetch(downloads, say)
    # The manifest is written last, so that an interrupted run does not leave a bundle that looks complete.
    write_lock(folder / MANIFEST, lock)
    for stale in set(folder.glob("files/*")) - {path.parent for path in paths}:
        shutil.rmtree(stale)
    for marker in folder.glob("files/*/.lock"):
        marker.unlink()
    return f"{folder}: {len(paths)} files, {sum(path.stat().st_size for path in paths) >> 20} MiB"
