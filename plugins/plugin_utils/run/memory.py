"""Share state between the tasks of one run through files, because each task is a separate process.

The shared state files are not kept in the report folder, because that folder's disk may fill up in the middle of a
change.
"""

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...module_utils.shapes import load
from ..core.writing import write_text
from ..report.store import file_name
from ..rollout.batches import Batches
from ..rollout.events import Event, apply
from ..rollout.state import HostState


@dataclass(frozen=True)
class Memory:
    folder: Path

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Memory":
        return cls(Path(settings["memory"]))

    def state(self, host: str) -> HostState:
        path = self.folder / file_name(host)
        return load(HostState, json.loads(path.read_bytes())) if path.exists() else HostState()

    def save(self, host: str, state: HostState) -> None:
        write_text(self.folder / file_name(host), json.dumps(asdict(state)))

    def report(self, host: str, *events: Event) -> HostState:
        state = self.state(host)
        for event in events:
            state = apply(state, event)
        self.save(host, state)
        return state

    def begin_batches(self, batches: Batches) -> None:
        write_text(self.folder / "batches", json.dumps(asdict(batches)))

    @contextmanager
    def batches(self) -> Iterator[Batches]:
        with (self.folder / "batches").open("r+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            batches = load(Batches, json.load(file))
            yield batches
            file.seek(0)
            file.truncate(file.write(json.dumps(asdict(batches))))
