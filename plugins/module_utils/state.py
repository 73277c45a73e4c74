"""Read and write debuglab's records on the host itself, and let one change run at a time."""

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
from .process import read_guarded

SYSTEM_FOLDER = Path(records.FOLDER)
CLAIM = Path(records.CLAIM.path)
_LOCK = Path("/run/debuglab.lock")

T = TypeVar("T")


def own_folder() -> Path:
    return SYSTEM_FOLDER if os.geteuid() == 0 else Path.home() / ".local/state/debuglab"


def read_record(path: Path) -> dict[str, Any] | None:
    """For a record that can be made again, or that is only looked at. None if it is missing or damaged."""
    try:
        record = json.loads(read_guarded(path))
    except ValueError:
        return None
    return record if isinstance(record, dict) and record.get("format") == formats.RECORD else None


def read_undo_record(record: records.UndoRecord[T]) -> T | None:
    """None only if the host has no such record."""
    path = Path(record.path)
    try:
        return record.parse(read_guarded(path)) if path.exists() else None
    except records.DamagedRecord as error:
        raise records.DamagedRecord(f"{error}. Repair it, or delete it to forget what it recorded.") from None


def write_record(path: Path, content: Mapping[str, Any], mode: int = 0o644) -> None:
    """By default, an audit that has no root can read it."""
    write_atomic(path, records.record_text(content, sort_keys=False).encode(), mode)


def write_undo_record(record: records.UndoRecord[Any], content: Mapping[str, Any]) -> None:
    """With no content there is nothing to undo, and the record is deleted."""
    if content:
        write_record(Path(record.path), content)
    else:
        Path(record.path).unlink(missing_ok=True)


@contextlib.contextmanager
def exclusive(wait: bool = True) -> Iterator[None]:
    """One change at a time on this host. Only root can open the lock, so no user can keep us waiting."""
    lock = os.open(_LOCK, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(lock)


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
