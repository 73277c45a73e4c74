"""Keeps the journal, which stores everything that is needed to undo a change to the host.

Each entry is written before the package, file or folder that it describes is changed.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Optional

from .. import state
from ..ownership import control_of
from ..records import UndoRecord
from . import saved_files

# Only root can read this folder, because a saved file may contain a password.
FOLDER = state.SYSTEM_FOLDER / "undo"
RECORD = FOLDER / "journal.json"
PACKAGES = FOLDER / "packages"
# This file reserves disk space for the undo, because a full disk may be the reason why the change failed.
RESERVE = FOLDER / "reserve"
_RESERVE_BYTES = 64 << 20
Seconds = Optional[int]


@dataclass
class Journal:
    # If True, debuglab refuses to change packages when it can't save the old packages for a rollback.
    is_required: bool = True
    # If the controller is silent for this many seconds, the host undoes a driver change by itself.
    patience: Seconds = None
    # By package name, the builds that were installed before the change.
    packages: dict[str, list[str]] = field(default_factory=dict)
    marks: dict[str, list[str]] = field(default_factory=dict)  # package marks, such as auto and hold
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    folders: dict[str, bool] = field(default_factory=dict)  # True if the folder existed before the change
    commands: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def current(cls) -> Journal | None:
        """Return the undo journal of the change in progress, or None if there is none, as when a role is used alone.

        A change ends when its claim (the change record on the host) is deleted. The claim is the file that reserves the
        host for one run.
        """
        if os.geteuid() != 0 or not (state.CLAIM.exists() and RECORD.exists()):
            return None
        return state.read_undo_record(UndoRecord(str(RECORD), cls))

    def save(self) -> None:
        FOLDER.mkdir(0o700, exist_ok=True)
        state.write_record(RECORD, asdict(self), 0o600)

    def add_files(self, paths: Iterable[Path]) -> None:
        """Save the current state of each path, unless the undo journal already has that path.

        Also record the parent folders that do not exist yet.
        """
        for path in paths:
            for place in (*(folder for folder in reversed(path.parents) if not folder.exists()), path):
                if str(place) not in self.files:
                    self.files[str(place)] = saved_files.describe(place)

    def add(self, undo: Mapping[str, Any]) -> None:
        """Add the files, folders and commands from the `journal` option of the change_record module."""
        self.add_files(map(Path, undo["files"]))
        self.commands += [command for command in undo["commands"] if command not in self.commands]
        for folder in (Path(name).resolve() for name in undo["folders"]):
            if str(folder) not in self.folders and not control_of(folder):
                if folder.exists():
                    saved_files.copy_folder(folder)
                self.folders[str(folder)] = folder.exists()


def save_files(*paths: Path) -> None:
    """Save the files at `paths` in the undo journal, so that a rollback can restore them.

    Call this function before you write or remove any of the files at `paths`.
    """
    if (journal := Journal.current()) and not journal.files.keys() >= set(map(str, paths)):
        journal.add_files(paths)
        journal.save()


def reserve_space() -> None:
    with contextlib.suppress(OSError), RESERVE.open("xb") as file:
        os.posix_fallocate(file.fileno(), 0, min(_RESERVE_BYTES, shutil.disk_usage(FOLDER).free // 4))


def discard() -> None:
    for folder in (state.read_record(RECORD) or {}).get("folders") or ():
        shutil.rmtree(saved_files.copy_of(Path(folder)), ignore_errors=True)
    shutil.rmtree(FOLDER, ignore_errors=True)
