"""All that can be done for a change of packages while the host is in service. It changes no package or setting."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import state
from ..change.journal import Journal
from . import old_packages
from .ledger import Ledger
from .manager import Manager, PackageError, Simulation, lack_of_space, refuse_removals
from .prepared import FOLDER, discard
from .session import open_manager, source_files

_RECORD = FOLDER / "prepared.json"


def simulate(manager: Manager, change: Mapping[str, Any]) -> Simulation:
    steps = manager.simulate(change)
    if change["removable"] is not None:
        refuse_removals(steps.removed, [*change["removable"], *change["remove"]])
    return steps


def _merged(transactions: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The roles' transactions as one, since a later one may need what an earlier one brings."""

    def joined(key: str) -> list[str]:
        return [name for change in transactions for name in change[key] or ()]

    return {
        "install": {name: version for change in transactions for name, version in change["install"].items()},
        **{key: joined(key) for key in ("reinstall", "remove", "exclude", "removable")},
        **{key: any(change[key] for change in transactions) for key in ("moves_driver", "moves_held")},
        "pin": "\n".join(change["pin"] for change in transactions),
    }


def _keep_locked_files(files: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Ansible deletes the files that it brought when its task ends."""
    folder.mkdir()
    for name, path in files.items():
        shutil.copyfile(path, folder / name)
    return {name: str(folder / name) for name in files}


def _refuse_broken(manager: Manager, change: Mapping[str, Any], steps: Simulation, ledger: Ledger) -> None:
    journal = Journal.current()
    ours = {*change["install"], *change["reinstall"], *steps.replaced, *steps.removed}
    ours.update(*ledger.packages.values(), journal.packages if journal else ())
    # A kernel's package fails when the driver does not build for it, which another driver may cure.
    curable = ("linux-",) if change["moves_driver"] or change["reinstall"] else ()
    if broken := sorted(name for name in manager.half_configured() - ours if not name.startswith(curable)):
        raise PackageError(
            f"{', '.join(broken)} is half configured, which makes every run of apt fail. "
            "Run dpkg --configure -a, and repair or remove what fails."
        )


def _prepare(manager: Manager, options: Mapping[str, Any], check_mode: bool) -> None:
    change, ledger, locked = _merged(options["transactions"]), Ledger(), options["locked_files"]
    if not check_mode:
        manager.wait_for_lock()
        manager.finish(set(ledger.unfinished))
    if locked is None:
        manager.read_repositories(source_files(options, manager), change["install"], check_mode)
    else:
        manager.confine_to(locked if check_mode else _keep_locked_files(locked, FOLDER / "brought"))
    steps = simulate(manager, change)
    _refuse_broken(manager, change, steps, ledger)
    if check_mode and (why := lack_of_space(manager.download_size(change) or 0, FOLDER, "the downloads")):
        raise PackageError(why)
    with manager.own_repositories() if locked is not None else contextlib.nullcontext():
        leaving = {*steps.replaced, *steps.removed, *options["leaving"]}
        if options["needs_way_back"]:
            old_packages.require_available(manager, leaving)
        if not check_mode:
            old_packages.save(manager, leaving)
    if not check_mode:
        manager.download(change)
        state.write_record(_RECORD, {"confinement": manager.confinement})


def prepare(options: Mapping[str, Any], check_mode: bool) -> None:
    if check_mode:
        with open_manager(options) as manager:
            _prepare(manager, options, check_mode)
        return
    with state.exclusive():
        discard()
        try:
            with open_manager(options, FOLDER) as manager:
                _prepare(manager, options, check_mode)
        except (PackageError, OSError) as error:
            discard()
            if os.strerror(errno.ENOSPC) in str(error) and not isinstance(error, old_packages.NoWayBack):
                raise PackageError(f"{FOLDER} has no room for the downloads: {error}") from None
            raise


@contextlib.contextmanager
def prepared_manager(options: Mapping[str, Any]) -> Iterator[Manager]:
    """One that sees the repositories as `prepare` did, and has its files."""
    if (record := state.read_record(_RECORD)) is None:
        raise PackageError(f"The downloaded packages in {FOLDER} are gone. Run again.")
    with open_manager(options, FOLDER) as manager:
        manager.confinement = record["confinement"]
        yield manager
