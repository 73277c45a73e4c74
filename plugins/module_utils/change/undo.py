"""Undo a change from its journal. This needs no network and no controller, and can be repeated."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from .. import process, state
from ..packages import old_packages, prepared
from ..packages.manager import PackageError
from ..packages.session import local_manager
from . import journal, saved_files
from .journal import Journal

_COMMAND_SECONDS = 1800
# The long steps that a role runs between the packages and the reboot.
_STEPS_OF_A_ROLE = ("dkms", "update-initramfs", "dracut")


def undo(record: Journal) -> list[str]:
    """What could not be put back. One failure does not keep the rest from being tried."""
    failures: list[str] = []
    changed: list[str] = []

    @contextlib.contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (PackageError, OSError) as error:
            failures.append(str(error))

    def run_commands(first: bool) -> None:
        # Newest first, so that the oldest value is the one that stays.
        for command in reversed(record.commands):
            is_due = not command["if_changed"] or any(p.startswith(command["if_changed"]) for p in changed)
            if command["first"] == first and is_due:
                rc, said = process.run(command["argv"], _COMMAND_SECONDS)
                if rc != 0 and not command["may_fail"]:
                    failures.append(f"{command['argv'][0]} failed: {said.strip()[-300:]}")

    def put_files_back(only_added: bool) -> None:
        for path, saved in reversed(list(record.files.items())):
            with attempt():
                if saved["kind"] == "missing" or not only_added:
                    changed.extend([path] * saved_files.put_back(Path(path), saved))

    journal.RESERVE.unlink(missing_ok=True)
    prepared.discard()
    run_commands(first=True)
    # A file of ours would keep a package's folder from being removed.
    put_files_back(only_added=True)
    with attempt(), local_manager() as manager:
        old_packages.restore(manager, record)
    put_files_back(only_added=False)
    for folder, existed in record.folders.items():
        with attempt():
            saved_files.put_folder_back(Path(folder), existed)
    run_commands(first=False)
    return failures


def undo_if_abandoned() -> None:
    """Stay until the reboot, and undo the change if the controller stops talking to us before it.

    The old module is still loaded then, so the old packages make CUDA work again and disturb nobody.
    """
    boot, last_sign, since = state.boot_id(), None, time.monotonic()
    while state.boot_id() == boot and (state.read_record(state.CLAIM) or {}).get("until"):
        try:
            with state.exclusive(wait=False):
                if not (record := Journal.current()) or record.patience is None:
                    return
                sign = [path.stat().st_mtime_ns for path in (state.CLAIM, journal.RECORD)]
                if sign != last_sign or any(process.processes_of(*_STEPS_OF_A_ROLE)):
                    last_sign, since = sign, time.monotonic()
                elif time.monotonic() - since > record.patience:
                    undo(record)
                    return
        except BlockingIOError:
            since = time.monotonic()
        time.sleep(1)
