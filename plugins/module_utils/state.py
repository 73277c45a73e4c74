"""Reads and writes debuglab's record files on the host, and lets only one change run at a time."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import formats, records
from .atomic import write_atomic
from .process import read_untrusted_file

SYSTEM_FOLDER = Path(records.FOLDER)
CLAIM = Path(records.CLAIM.path)
_LOCK = Path("/run/debuglab.lock")

T = TypeVar("T")


def own_folder() -> Path:
    return SYSTEM_FOLDER if os.geteuid() == 0 else Path.home() / ".local/state/debuglab"


def read_record(path: Path) -> dict[str, Any] | None:
    """Return the content of a record file, or None if the file is missing or damaged.

    Use this function only if the record can be recreated, or if the caller does not write the record.
    """
    try:
        record = json.loads(read_untrusted_file(path))
    except ValueError:
        return None
    return record if isinstance(record, dict) and record.get("format") == formats.RECORD else None


def read_undo_record(record: records.UndoRecord[T]) -> T | None:
    """Return the content of an undo record, or None if the file is missing.

    Raise DamagedRecord if the record file is damaged.
    """
    path = Path(record.path)
    try:
        return record.parse(read_untrusted_file(path)) if path.exists() else None
    except records.DamagedRecord as error:
        raise records.DamagedRecord(f"{error}. Repair it, or delete it to forget what it recorded.") from None


def write_record(path: Path, content: Mapping[str, Any], mode: int = 0o644) -> None:
    """Write a record file. By default all users can read the file, so that an audit works without root."""
    write_atomic(path, records.record_text(content, sort_keys=False).encode(), mode)


def write_undo_record(record: records.UndoRecord[Any], content: Mapping[str, Any]) -> None:
    """Write an undo record. If `content` is empty, there is nothing to undo, so delete the record file."""
    if content:
        write_record(Path(record.path), content)
    else:
        Path(record.path).unlink(missing_ok=True)


@contextlib.contextmanager
def exclusive(wait: bool = True) -> Iterator[None]:
    """Hold a file lock, so that only one change runs on this host at a time.

    Only root can open the lock file, so an ordinary user can't block debuglab.
    """
    lock = os.open(_LOCK, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(lock)


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
