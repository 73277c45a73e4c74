"""The way back: a file of each package that a change replaces or removes, saved on the host before it does."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import quote

from ..change.journal import PACKAGES, Journal, reserve_space
from .manager import Builds, Manager, PackageError

_WAY_OUT = "To change this host without a way back, set debuglab_rollback: false."


class NoWayBack(PackageError):
    def __init__(self, why: str) -> None:
        super().__init__(f"No package was changed, since the change could not be undone: {why}. {_WAY_OUT}")


def _file_of(manager: Manager, build: str) -> Path:
    return PACKAGES / f"{quote(build, safe='').replace('%', '=')}{manager.SUFFIX}"


def _unsaved(manager: Manager, installed: Builds, names: Collection[str]) -> dict[str, Path]:
    files = {build: _file_of(manager, build) for name in names for build in installed.get(name, ())}
    return {build: file for build, file in files.items() if not file.exists()}


def require_available(manager: Manager, names: Collection[str]) -> None:
    """Writes nothing, so that check mode refuses what a real run would."""
    journal = Journal.current()
    unsaved = _unsaved(manager, manager.builds(), set(names) - set(journal.packages if journal else ()))
    if unsaved and (why := manager.why_not_to_be_had(list(unsaved), PACKAGES)):
        raise NoWayBack(why)


def save(manager: Manager, names: Collection[str]) -> None:
    journal = Journal.current()
    # A package that is in the journal already is one that this change brought.
    if journal and (unsaved := _unsaved(manager, manager.builds(), set(names) - set(journal.packages))):
        try:
            if why := manager.why_not_to_be_had(list(unsaved), PACKAGES):
                raise PackageError(why)
            PACKAGES.mkdir(exist_ok=True)
            manager.save_builds(unsaved)
        except (PackageError, OSError) as error:
            if journal.is_required:
                raise NoWayBack(str(error)) from None


def _note(manager: Manager, before: Builds, names: Collection[str]) -> None:
    if (journal := Journal.current()) and (new := set(names) - set(journal.packages)):
        journal.packages.update({name: before.get(name, []) for name in new})
        journal.marks.update(manager.marks(new & before.keys()))
        journal.save()


@contextlib.contextmanager
def journaled(manager: Manager, names: Collection[str]) -> Iterator[None]:
    """Around a step that is expected to add, replace or remove these packages."""
    if not Journal.current():
        yield
        return
    save(manager, names)
    reserve_space()
    before = manager.builds()
    _note(manager, before, names)
    try:
        yield
    finally:
        after = manager.builds()
        _note(manager, before, [name for name in {*before, *after} if before.get(name) != after.get(name)])


def _lacking(now: Builds, journal: Journal) -> list[str]:
    return [b for name, builds in journal.packages.items() for b in builds if b not in now.get(name, ())]


def restore(manager: Manager, journal: Journal) -> None:
    """Only the packages that the change touched, so that an administrator's own updates stay."""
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
        # apt also fails over somebody else's package that it can't configure.
        now = manager.builds()
        if _lacking(now, journal) or any(name in now for name, old in journal.packages.items() if not old):
            raise
