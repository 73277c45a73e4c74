"""Manage the report folder: the newest reports, the folders of recent runs, and each host's last collected data."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from ...module_utils import formats
from ..core.desired import Desired
from ..core.errors import UserError
from ..core.host import Host
from ..core.redaction import redact
from ..core.writing import write_text
from ..stored.files import read_json
from ..stored.older_reports import make_private
from ..stored.survey import read_survey, shape_of
from ..subjects.registry import all_options
from .commands import Rerun
from .stored_survey import survey_to_store

# These marks can be set on a host during a run.
CHANGE_IN_PROGRESS = "under_way"  # The host is being changed. The mark remains if the connection is lost.
SKIPPED = "skipped"  # the host has no GPU, and the inventory requests nothing for it
FAILING = "failing"  # the host makes the run's exit code non-zero
_RUN_NAME = "[0-9]*T[0-9]*Z-????"


def _write_private(path: Path, file_format: int, data: Mapping[str, Any]) -> None:
    write_text(path, redact(json.dumps({"format": file_format, **data})) + "\n", is_private=True)


@cache
def _variables_shape() -> Any:
    return shape_of(all_options())


def file_name(host: str) -> str:
    return f"{quote(host, safe='')}.json"


def save_survey(reports: Path, name: str, desired: Desired, host: Host, rerun: Rerun | None = None) -> None:
    """Save the host's survey (its collected data), unless a newer survey is already saved.

    The file's modification time is set to the time of the survey, so that a slow run can detect that the saved survey
    is newer.
    """
    path, time = reports / "surveys" / file_name(name), host.time.timestamp()
    if path.exists() and time < path.stat().st_mtime <= datetime.now(UTC).timestamp():
        return
    secret = {name for name, option in all_options().items() if option.get("no_log")}
    values = {name: "***" if value and name in secret else value for name, value in desired.values.items()}
    saved = {"time": host.time.isoformat(), "is_controller": desired.is_controller, "desired": values}
    saved |= {"given": sorted(desired.given), "groups": desired.groups, "rerun": asdict(rerun or Rerun())}
    _write_private(path, formats.SURVEY, {**saved, "survey": survey_to_store(desired, host)})
    os.utime(path, (time, time))


def has_survey(reports: Path, name: str) -> bool:
    return os.access(reports / "surveys" / file_name(name), os.R_OK)


def load_survey(reports: Path, name: str) -> tuple[Desired, Host]:
    """Return the desired state and the host from the host's last saved survey (its collected data)."""
    return load_survey_with_rerun(reports, name)[:2]


def load_survey_with_rerun(reports: Path, name: str) -> tuple[Desired, Host, Rerun]:
    path = reports / "surveys" / file_name(name)
    if not path.exists():
        raise UserError(f"{reports} has no survey of {name}. Run audit.yml on that host first.")
    if not os.access(path, os.R_OK):
        raise UserError(
            f"Only the user who ran the audit can read {path}. Run audit.yml yourself, or ask that user for a copy."
        )
    saved = read_survey(path, _variables_shape())
    # Variables that were added to debuglab after the survey was saved get their default values.
    values = {name: option.get("default") for name, option in all_options().items()} | saved["desired"]
    desired = Desired(values, saved["is_controller"], tuple(saved["groups"]), given=frozenset(saved["given"]))
    host = Host(saved["survey"], datetime.fromisoformat(saved["time"]))
    return desired, host, Rerun(saved["rerun"]["options"], saved["rerun"]["withheld"])


def surveyed_hosts(reports: Path) -> list[str]:
    return sorted(unquote(path.stem) for path in reports.glob("surveys/*.json"))


def saved_failures(place: Path) -> dict[str, Path]:
    """Return the path of each host's newest failure record. `place` is a run's folder or a report folder."""
    paths = (*place.glob("failures/*.json"), *place.glob(f"runs/{_RUN_NAME}/failures/*.json"))
    return {unquote(path.stem): path for path in sorted(paths)}


@dataclass(frozen=True)
class Run:
    """The folder of one run. During the run, the Ansible worker of each host saves the host's entry in `hosts/`."""

    path: Path

    @classmethod
    def open(cls, reports: Path, inventory_hosts: Iterable[str] = ()) -> Self:
        run = cls(reports / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(2)}")
        (run.path / "hosts").mkdir(parents=True)
        write_text(run.path / "hosts/inventory", json.dumps(list(inventory_hosts)))
        make_private(reports)
        return run

    def began_before(self, path: Path) -> bool:
        """Return True if the file at `path` was written after this run started."""
        return path.exists() and (self.path / "hosts/inventory").stat().st_mtime_ns < path.stat().st_mtime_ns

    def inventory_hosts(self) -> list[str]:
        """Return the names of all hosts in the inventory, including the hosts that --limit excludes."""
        return list(json.loads((self.path / "hosts/inventory").read_bytes()))

    @contextmanager
    def lock_reports(self) -> Iterator[None]:
        """Lock the report folder, so that two runs that end at the same time do not write to it together."""
        import fcntl  # imported here because Windows has no fcntl; Windows only reads reports

        with (self.reports / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @property
    def reports(self) -> Path:
        return self.path.parents[1]

    def save_entry(self, host: str, entry: Mapping[str, Any]) -> None:
        _write_private(self.path / "hosts" / file_name(host), formats.RUN_FILE, {"entry": entry})

    def entries(self) -> dict[str, dict[str, Any]]:
        return {
            unquote(p.stem): read_json(p, formats.RUN_FILE)["entry"]
            for p in sorted(self.path.glob("hosts/*.json"))
        }

    def save_failure(self, host: str, parts: Mapping[str, Any]) -> None:
        """Save the details of a failure on the host.

        Details that are already saved are not replaced, because a later failure on the same host is probably caused
        by the first one.
        """
        path, survey = self.path / "failures" / file_name(host), self.reports / "surveys" / file_name(host)
        before = {"survey_before": read_json(survey, formats.SURVEY)} if os.access(survey, os.R_OK) else {}
        kept = read_json(path, formats.RUN_FILE) if path.exists() else {}
        _write_private(path, formats.RUN_FILE, {**parts, **before, **kept})

    def mark(self, mark: str, host: str, is_set: bool = True) -> None:
        path = self.path / "hosts" / mark / file_name(host)
        if is_set:
            path.parent.mkdir(exist_ok=True)
            path.touch()
        else:
            path.unlink(missing_ok=True)

    def entry(self, host: str) -> dict[str, Any]:
        path = self.path / "hosts" / file_name(host)
        return dict(read_json(path, formats.RUN_FILE)["entry"]) if path.exists() else {}

    def is_marked(self, mark: str, host: str) -> bool:
        return (self.path / "hosts" / mark / file_name(host)).exists()

    def marked(self, mark: str) -> set[str]:
        return {unquote(path.stem) for path in self.path.glob(f"hosts/{mark}/*.json")}

    def earlier(self) -> list[Path]:
        """Return the folders of the runs before this run, newest first."""
        return sorted((path for path in self.path.parent.glob(_RUN_NAME) if path < self.path), reverse=True)

    def close(self, keep: int) -> None:
        shutil.rmtree(self.path / "hosts")
        runs = sorted(self.path.parent.glob(_RUN_NAME), reverse=True)
        for old in runs[max(keep, 1) :]:
            # A folder that still has `hosts/` may belong to a long run that has not finished yet.
            age = datetime.now(UTC).timestamp() - old.stat().st_mtime
            if old != self.path and (not (old / "hosts").exists() or age > 7 * 86400):
                shutil.rmtree(old, ignore_errors=True)
