"""The report folder: the newest reports, the kept runs, and each host's last survey."""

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
from ..core.stored import write_text
from ..stored.files import read_json
from ..stored.older_reports import make_private
from ..stored.survey import read_survey, shape_of
from ..subjects.registry import all_options
from .commands import Rerun
from .stored_survey import survey_to_store

# Marks that a host can carry during a run.
UNDER_WAY = "under_way"  # it is being changed; left behind if the connection is lost
SKIPPED = "skipped"  # it has no GPU, and nothing is asked of it
FAILING = "failing"  # it makes the exit code non-zero
_RUN_NAME = "[0-9]*T[0-9]*Z-????"


def _write_private(path: Path, file_format: int, data: Mapping[str, Any]) -> None:
    write_text(path, redact(json.dumps({"format": file_format, **data})) + "\n", is_private=True)


@cache
def _variables_shape() -> Any:
    return shape_of(all_options())


def file_name(host: str) -> str:
    return f"{quote(host, safe='')}.json"


def save_survey(reports: Path, name: str, desired: Desired, host: Host, rerun: Rerun | None = None) -> None:
    """The file gets the survey's time, by which a slow run sees that it would replace a newer one."""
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
    """A host's last survey, and what was wanted of it then."""
    return load_survey_with_rerun(reports, name)[:2]


def load_survey_with_rerun(reports: Path, name: str) -> tuple[Desired, Host, Rerun]:
    path = reports / "surveys" / file_name(name)
    if not path.exists():
        raise UserError(f"{reports} has no survey of {name}. Run audit.yml on that host first.")
    if not os.access(path, os.R_OK):
        raise UserError(
            f"{path} is private to the user who ran the audit. Run audit.yml yourself, or ask for a copy."
        )
    saved = read_survey(path, _variables_shape())
    # Variables that are newer than the survey take their defaults.
    values = {name: option.get("default") for name, option in all_options().items()} | saved["desired"]
    desired = Desired(values, saved["is_controller"], tuple(saved["groups"]), given=frozenset(saved["given"]))
    host = Host(saved["survey"], datetime.fromisoformat(saved["time"]))
    return desired, host, Rerun(saved["rerun"]["options"], saved["rerun"]["withheld"])


def surveyed_hosts(reports: Path) -> list[str]:
    return sorted(unquote(path.stem) for path in reports.glob("surveys/*.json"))


def kept_failures(place: Path) -> dict[str, Path]:
    """Each host's newest, in a run's folder or in a report folder."""
    paths = (*place.glob("failures/*.json"), *place.glob(f"runs/{_RUN_NAME}/failures/*.json"))
    return {unquote(path.stem): path for path in sorted(paths)}


@dataclass(frozen=True)
class Run:
    """One run's folder. While it runs, each host's worker keeps that host's entry in `hosts/`."""

    path: Path

    @classmethod
    def open(cls, reports: Path, inventory_hosts: Iterable[str] = ()) -> Self:
        run = cls(reports / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(2)}")
        (run.path / "hosts").mkdir(parents=True)
        write_text(run.path / "hosts/inventory", json.dumps(list(inventory_hosts)))
        make_private(reports)
        return run

    def began_before(self, path: Path) -> bool:
        """Whether that file was written while this run was going."""
        return path.exists() and (self.path / "hosts/inventory").stat().st_mtime_ns < path.stat().st_mtime_ns

    def inventory_hosts(self) -> list[str]:
        """Those that --limit left out too."""
        return list(json.loads((self.path / "hosts/inventory").read_bytes()))

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two runs that end together write the report folder in turn."""
        import fcntl  # not at the top: Windows lacks it, and only reads reports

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

    def keep_failure(self, host: str, parts: Mapping[str, Any]) -> None:
        """What is kept first stays: a later failure on the host is likely to follow from it."""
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
        """The folders of the runs before this one, newest first."""
        return sorted((path for path in self.path.parent.glob(_RUN_NAME) if path < self.path), reverse=True)

    def close(self, keep: int) -> None:
        shutil.rmtree(self.path / "hosts")
        runs = sorted(self.path.parent.glob(_RUN_NAME), reverse=True)
        for old in runs[max(keep, 1) :]:
            # One with no report may belong to a long run that is still going.
            age = datetime.now(UTC).timestamp() - old.stat().st_mtime
            if old != self.path and (not (old / "hosts").exists() or age > 7 * 86400):
                shutil.rmtree(old, ignore_errors=True)
