"""Undoes a change to the host, using the saved undo journal.

The undo needs no network and no controller, and it is safe to repeat.
"""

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
# Slow programs that a role runs after it installs the packages and before the reboot.
_SLOW_ROLE_PROGRAMS = ("dkms", "update-initramfs", "dracut")


def undo(record: Journal) -> list[str]:
    """Undo the recorded change, and return an error message for each part that could not be restored.

    After a failure, the remaining parts are still tried.
    """
    failures: list[str] = []
    changed: list[str] = []

    @contextlib.contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (PackageError, OSError) as error:
            failures.append(str(error))

    def run_commands(first: bool) -> None:
        # Run the newest undo command first, so that each setting ends with its oldest value.
        for command in reversed(record.commands):
            is_needed = not command["if_changed"] or any(p.startswith(command["if_changed"]) for p in changed)
            if command["first"] == first and is_needed:
                rc, output = process.run(command["argv"], _COMMAND_SECONDS)
                if rc != 0 and not command["may_fail"]:
                    failures.append(f"{command['argv'][0]} failed: {output.strip()[-300:]}")

    def restore_files(only_added: bool) -> None:
        for path, saved in reversed(list(record.files.items())):
            with attempt():
                if saved["kind"] == "missing" or not only_added:
                    changed.extend([path] * saved_files.restore_file(Path(path), saved))

    journal.RESERVE.unlink(missing_ok=True)
    prepared.discard()
    run_commands(first=True)
    # Delete the files that debuglab added first. Otherwise the package manager could not remove their folders.
    restore_files(only_added=True)
    with attempt(), local_manager() as manager:
        old_packages.restore(manager, record)
    restore_files(only_added=False)
    for folder, existed in record.folders.items():
        with attempt():
            saved_files.restore_folder(Path(folder), existed)
    run_commands(first=False)
    return failures


def undo_if_abandoned() -> None:
    """Wait until the reboot, and undo the change if the controller stops contacting the host before then.

    Until the host reboots, the kernel module of the old NVIDIA driver stays loaded. Restoring the old driver packages
    before the reboot therefore makes CUDA work again, and disturbs no user.
    """
    boot, last_activity, since = state.boot_id(), None, time.monotonic()
    while state.boot_id() == boot and (state.read_record(state.CLAIM) or {}).get("until"):
        try:
            with state.exclusive(wait=False):
                if not (record := Journal.current()) or record.patience is None:
                    return
                modified_times = [path.stat().st_mtime_ns for path in (state.CLAIM, journal.RECORD)]
                if modified_times != last_activity or any(process.processes_of(*_SLOW_ROLE_PROGRAMS)):
                    last_activity, since = modified_times, time.monotonic()
                elif time.monotonic() - since > record.patience:
                    undo(record)
                    return
        except BlockingIOError:
            since = time.monotonic()
        time.sleep(1)
