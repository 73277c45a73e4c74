"""Saves the state of a file, link or folder before a change, and restores that state later."""

from __future__ import annotations

import base64
import contextlib
import os
import shutil
import stat
from pathlib import Path
from typing import Any

from .. import process
from ..atomic import write_atomic
from ..ownership import control_of

_COPY_SECONDS = 3600
_WRITE_SECONDS = 10


def describe(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {"kind": "missing"}
    # In a folder that a user controls, read as that user. Otherwise root would follow the user's symbolic links.
    if control := control_of(path.parent):
        text = process.read_as(control.user, path)
        return {"kind": "other"} if text is None else {"kind": "of_a_user", "text": text}
    if path.is_symlink():
        return {"kind": "link", "target": str(path.readlink())}
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        return {"kind": "other"}
    return {
        "kind": "file",
        "data": base64.b64encode(path.read_bytes()).decode(),
        "mode": stat.S_IMODE(status.st_mode),
        "owner": [status.st_uid, status.st_gid],
    }


def restore_file(path: Path, saved: dict[str, Any]) -> bool:
    """Restore the path to its saved state. Return True if the path differed from that state."""
    if saved["kind"] == "other" or describe(path) == saved:
        return False
    if control := control_of(path.parent):
        script = 'printf %s "$2" >"$1"' if saved["kind"] == "of_a_user" else 'rm -f -- "$1"'
        command = ["/bin/sh", "-c", script, "sh", str(path), saved.get("text", "")]
        rc, output = process.run(command, _WRITE_SECONDS, user=control.user)
        if rc != 0:
            raise OSError(f"{path} can't be put back: {output.strip()}")
    elif saved["kind"] == "file":
        write_atomic(path, base64.b64decode(saved["data"]), saved["mode"])
        os.chown(path, *saved["owner"])
    elif path.is_dir() and not path.is_symlink():
        # Keep the folder if someone else has added a file to it.
        with contextlib.suppress(OSError):
            path.rmdir()
    else:
        path.unlink(missing_ok=True)
        if saved["kind"] == "link":
            path.symlink_to(saved["target"])
    return True


def copy_of(folder: Path) -> Path:
    """Return the path of the folder's backup copy.

    The copy is next to the folder, so that it can consist of hard links and use no disk space.
    """
    return folder.with_name(f".{folder.name}.before-change")


def copy_folder(folder: Path) -> None:
    for options in (["--archive", "--link"], ["--archive"]):  # hard links fail if the folder is a mount point
        shutil.rmtree(copy_of(folder), ignore_errors=True)
        rc, output = process.run(["cp", *options, f"{folder}/.", str(copy_of(folder))], _COPY_SECONDS)
        if rc == 0:
            return
    shutil.rmtree(copy_of(folder), ignore_errors=True)
    raise OSError(f"{folder} can't be copied: {output.strip()[-300:]}")


def restore_folder(folder: Path, existed: bool) -> None:
    """Restore a folder from its backup copy, or delete the folder if it did not exist before.

    The backup copy is kept, so that an interrupted restore can be repeated.
    """
    if existed and not copy_of(folder).is_dir():
        raise OSError(f"{folder} can't be put back: its copy, {copy_of(folder)}, is gone")
    # If the folder is a mount point, rmtree can't remove it and only empties it.
    shutil.rmtree(folder, ignore_errors=True)
    if existed:
        link = [] if folder.is_dir() else ["--link"]
        rc, output = process.run(
            ["cp", "--archive", *link, f"{copy_of(folder)}/.", str(folder)], _COPY_SECONDS
        )
        if rc != 0:
            raise OSError(f"{folder} can't be put back: {output.strip()[-300:]}")
