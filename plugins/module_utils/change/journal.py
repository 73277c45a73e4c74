"""The journal of a change: all that is needed to undo it. Each entry is written before its thing is changed."""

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

# For root alone, since a saved file may hold a password.
FOLDER = state.SYSTEM_FOLDER / "undo"
RECORD = FOLDER / "journal.json"
PACKAGES = FOLDER / "packages"
# A full disk may be why a change has to be undone, and undoing it needs some room too.
RESERVE = FOLDER / "reserve"
_RESERVE_BYTES = 64 << 20
Seconds = Optional[int]


@dataclass
class Journal:
    # Whether a change is refused if its old packages can't be saved.
    is_required: bool = True
    # After so many seconds with no word from the controller, the host undoes a change of driver by itself.
    patience: Seconds = None
    packages: dict[str, list[str]] = field(default_factory=dict)  # the builds that each name had
    marks: dict[str, list[str]] = field(default_factory=dict)  # such as auto and hold
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    folders: dict[str, bool] = field(default_factory=dict)  # whether each was there
    commands: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def current(cls) -> Journal | None:
        """None outside a change, as for a role that is used alone. Deleting the claim ends a change."""
        if os.geteuid() != 0 or not (state.CLAIM.exists() and RECORD.exists()):
            return None
        return state.read_undo_record(UndoRecord(str(RECORD), cls))

    def save(self) -> None:
        FOLDER.mkdir(0o700, exist_ok=True)
        state.write_record(RECORD, asdict(self), 0o600)

    def add_files(self, paths: Iterable[Path]) -> None:
        """The first entry for a path counts. Folders that do not exist yet are noted too."""
        for path in paths:
            for place in (*(folder for folder in reversed(path.parents) if not folder.exists()), path):
                if str(place) not in self.files:
                    self.files[str(place)] = saved_files.describe(place)

    def add(self, undo: Mapping[str, Any]) -> None:
        """See the change_record module."""
        self.add_files(map(Path, undo["files"]))
        self.commands += [command for command in undo["commands"] if command not in self.commands]
        for folder in (Path(name).resolve() for name in undo["folders"]):
            if str(folder) not in self.folders and not control_of(folder):
                if folder.exists():
                    saved_files.copy_folder(folder)
                self.folders[str(folder)] = folder.exists()


def save_files(*paths: Path) -> None:
    """To be called before any of them is written or removed."""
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
