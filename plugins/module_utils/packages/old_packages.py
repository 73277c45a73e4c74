"""Saves a package file of each package that a change replaces or removes, so that the change can be undone."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import quote

from ..change.journal import PACKAGES, Journal, reserve_space
from .manager import Builds, Manager, PackageError

_HOW_TO_OVERRIDE = "To change this host without the option of a rollback, set debuglab_rollback: false."


class RollbackImpossible(PackageError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"No package was changed, because a rollback would not be possible: {why}. {_HOW_TO_OVERRIDE}"
        )


def _file_of(manager: Manager, build: str) -> Path:
    return PACKAGES / f"{quote(build, safe='').replace('%', '=')}{manager.SUFFIX}"


def _unsaved(manager: Manager, installed: Builds, names: Collection[str]) -> dict[str, Path]:
    files = {build: _file_of(manager, build) for name in names for build in installed.get(name, ())}
    return {build: file for build, file in files.items() if not file.exists()}


def require_available(manager: Manager, names: Collection[str]) -> None:
    """Raise an error if the installed versions of these packages can't be saved for a rollback.

    This function writes nothing, so check mode can call it and refuse the same changes as a real run.
    """
    journal = Journal.current()
    unsaved = _unsaved(manager, manager.builds(), set(names) - set(journal.packages if journal else ()))
    if unsaved and (why := manager.why_not_to_be_had(list(unsaved), PACKAGES)):
        raise RollbackImpossible(why)


def save(manager: Manager, names: Collection[str]) -> None:
    journal = Journal.current()
    # Skip packages that the undo journal already lists, because the current change installed their present version.
    if journal and (unsaved := _unsaved(manager, manager.builds(), set(names) - set(journal.packages))):
        try:
            if why := manager.why_not_to_be_had(list(unsaved), PACKAGES):
                raise PackageError(why)
            PACKAGES.mkdir(exist_ok=True)
            manager.save_builds(unsaved)
        except (PackageError, OSError) as error:
            if journal.is_required:
                raise RollbackImpossible(str(error)) from None


def _add_to_journal(manager: Manager, before: Builds, names: Collection[str]) -> None:
    if (journal := Journal.current()) and (new := set(names) - set(journal.packages)):
        journal.packages.update({name: before.get(name, []) for name in new})
        journal.marks.update(manager.marks(new & before.keys()))
        journal.save()


@contextlib.contextmanager
def journaled(manager: Manager, names: Collection[str]) -> Iterator[None]:
    """Record these packages in the undo journal while the `with` block adds, replaces or removes them."""
    if not Journal.current():
        yield
        return
    save(manager, names)
    reserve_space()
    before = manager.builds()
    _add_to_journal(manager, before, names)
    try:
        yield
    finally:
        after = manager.builds()
        _add_to_journal(
            manager, before, [name for name in {*before, *after} if before.get(name) != after.get(name)]
        )


def _lacking(now: Builds, journal: Journal) -> list[str]:
    return [b for name, builds in journal.packages.items() for b in builds if b not in now.get(name, ())]


def restore(manager: Manager, journal: Journal) -> None:
    """Restore the old versions of the packages that the change touched.

    Other packages are left alone, so an administrator's own updates are kept.
    """
    if not journal.packages:
        return
    manager.wait_for_lock()
    manager.finish(set(journal.packages))
    lacking = _lacking(manager.builds(), journal)
    files = [_file_of(manager, build) for build in lacking]
    if missing := [build for build in lacking if not _file_of(manager, build).exists()]:
        raise PackageError(f"No package was put back, since these were not saved: {', '.join(missing)}")
    try:
        manager.restore(files, journal.packages, journal.marks)
    except PackageError:
        # Ignore the error if the restore worked. apt also fails when it can't configure an unrelated package.
        now = manager.builds()
        if _lacking(now, journal) or any(name in now for name, old in journal.packages.items() if not old):
            raise
