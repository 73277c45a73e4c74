"""The report folder: the newest reports, the kept runs, and each host's last survey."""

import json
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from ..errors import UserError
from ..model.desired import Desired
from ..model.host import Host
from ..redaction import redact
from ..specs import all_options
from ..stored import FORMAT, read_json, write_text

_RUN_NAME = "[0-9]*T[0-9]*Z-????"


def _write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, redact(json.dumps({"format": FORMAT, **data})) + "\n")


def _file_name(host: str) -> str:
    return f"{quote(host, safe='')}.json"


def save_survey(reports: Path, name: str, desired: Desired, host: Host) -> None:
    secret = {name for name, option in all_options().items() if option.get("no_log")}
    values = {name: "***" if value and name in secret else value for name, value in desired.values.items()}
    saved = {"time": host.time.isoformat(), "is_controller": desired.is_controller, "desired": values}
    saved["groups"] = desired.groups
    _write_json(reports / "surveys" / _file_name(name), {**saved, "survey": host.survey})


def load_survey(reports: Path, name: str) -> tuple[Desired, Host]:
    """A host's last survey, and what was wanted of it then."""
    path = reports / "surveys" / _file_name(name)
    if not path.exists():
        raise UserError(f"{reports} has no survey of {name}. Run audit.yml on that host first.")
    saved = read_json(path)
    # Variables that are newer than the survey take their defaults.
    values = {name: option.get("default") for name, option in all_options().items()} | saved["desired"]
    desired = Desired(values, saved["is_controller"], tuple(saved["groups"]))
    return desired, Host(saved["survey"], datetime.fromisoformat(saved["time"]))


def surveyed_hosts(reports: Path) -> list[str]:
    return sorted(unquote(path.stem) for path in reports.glob("surveys/*.json"))


@dataclass(frozen=True)
class Run:
    """One run's folder. While it runs, each host's worker keeps that host's entry in `hosts/`."""

    path: Path

    @classmethod
    def open(cls, reports: Path) -> Self:
        run = cls(reports / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(2)}")
        (run.path / "hosts").mkdir(parents=True)
        return run

    @property
    def reports(self) -> Path:
        return self.path.parents[1]

    def save_entry(self, host: str, entry: Mapping[str, Any]) -> None:
        _write_json(self.path / "hosts" / _file_name(host), {"entry": entry})

    def entries(self) -> dict[str, dict[str, Any]]:
        return {unquote(p.stem): read_json(p)["entry"] for p in sorted(self.path.glob("hosts/*.json"))}

    def mark(self, mark: str, host: str, is_set: bool = True) -> None:
        path = self.path / "hosts" / mark / _file_name(host)
        if is_set:
            path.parent.mkdir(exist_ok=True)
            path.touch()
        else:
            path.unlink(missing_ok=True)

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
