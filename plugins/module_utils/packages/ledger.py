"""Which packages and source files each role added, so that exactly those can be taken away."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import state

RECORD = state.SYSTEM_FOLDER / "packages.json"
# Root's alone, since a source file may hold a password.
_ORIGINALS = state.SYSTEM_FOLDER / "replaced"
# Holds what a role brought and could not take away, because another role's packages still needed it.
LEFT_OVER = "left over"
KEYRING = "cuda-keyring"


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """Make a second run on this host wait. The lock is on a folder, so that check mode writes no file."""
    folder = os.open(state.SYSTEM_FOLDER.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


class Ledger:
    def __init__(self) -> None:
        record = state.read_record(RECORD) or {}
        self.packages: dict[str, list[str]] = record.get("packages", {})
        self.files: list[str] = record.get("files", [])

    def save(self) -> None:
        if self.packages or self.files:
            state.write_record(RECORD, {"packages": self.packages, "files": self.files})
        else:
            RECORD.unlink(missing_ok=True)

    def add_packages(self, owner: str, names: Iterable[str]) -> None:
        self.packages[owner] = sorted({*self.packages.get(owner, []), *names})
        self.save()

    def write(self, path: Path, data: bytes) -> None:
        if str(path) not in self.files and path.exists():
            _ORIGINALS.mkdir(0o700, parents=True, exist_ok=True)
            shutil.copy(path, _original(path))
        self.add_file(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        draft.write_bytes(data)
        draft.replace(path)

    def add_file(self, path: Path) -> None:
        if str(path) not in self.files:
            self.files.append(str(path))
            self.save()

    def put_back(self, path: Path) -> None:
        if _original(path).exists():
            # Its mode comes back before its bytes, which may be for root alone.
            path.touch()
            shutil.copymode(_original(path), path)
            shutil.copyfile(_original(path), path)
        else:
            path.unlink(missing_ok=True)
        self.files.remove(str(path))
        self.save()
        _original(path).unlink(missing_ok=True)


def _original(path: Path) -> Path:
    return _ORIGINALS / str(path).replace("/", "%")
