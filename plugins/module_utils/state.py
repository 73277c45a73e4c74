"""The small JSON records that we keep on a host."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .process import read_guarded

FORMAT = 1
SYSTEM_FOLDER = Path("/var/lib/debuglab")
CLAIM = SYSTEM_FOLDER / "change.json"
_LOCK = Path("/run/debuglab.lock")


class DamagedRecord(OSError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"{path} is damaged: {fault}. Repair it, or delete it to forget what it recorded.")


def own_folder() -> Path:
    return SYSTEM_FOLDER if os.geteuid() == 0 else Path.home() / ".local/state/debuglab"


def read_record(path: Path) -> dict[str, Any] | None:
    """For a record that can be made anew. None if it is missing or damaged."""
    try:
        record = json.loads(read_guarded(path))
    except ValueError:
        return None
    return record if isinstance(record, dict) and record.get("format") == FORMAT else None


def read_undo_record(path: Path, types: Mapping[str, type]) -> dict[str, Any]:
    """For a record of what we changed, which can't be made anew. Empty only if it is missing."""
    if not path.exists():
        return {}
    if (record := read_record(path)) is None:
        raise DamagedRecord(path, f"it is not whole JSON of format {FORMAT}")
    for key, kind in types.items():
        if key in record and not isinstance(record[key], kind):
            raise DamagedRecord(path, f"the value of {key} has the wrong type")
    return record


def write_atomic(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Replace the file in one step, and wait for the disk: the next thing may be a reboot."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.parent.chmod(0o755)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_record(path: Path, record: dict[str, Any], mode: int = 0o644) -> None:
    """By default it is readable by an audit that has no root."""
    write_atomic(path, (json.dumps({"format": FORMAT, **record}, indent=1) + "\n").encode(), mode)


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
