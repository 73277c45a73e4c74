"""history.json: each host's last state, kept until the host leaves its inventory.

Several inventories may share a report folder, and two of them may give one name to different hosts.
"""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ...module_utils import formats
from ..core.errors import UserError
from ..core.stored import write_text
from ..stored.files import read_json
from ..stored.report import History
from .entry import Entry, whole_entry
from .files import earlier_reports
from .history import worth_keeping
from .store import Run

AddressOf = Callable[[str], str | None]


@dataclass(eq=False)
class Record:
    inventory: str | None  # that the host was last seen in; None if that is not known
    entries: list[Entry]  # newest first

    def may_be(self, entry: Entry) -> bool:
        """Whether a host of another inventory is this one. If its address is not known, the GPUs decide."""
        last = self.entries[0]
        if "address" not in last:
            theirs = {gpu["uuid"] for old in self.entries for gpu in old["gpus"] or ()}
            ours = {gpu["uuid"] for gpu in entry.get("gpus") or ()}
            return not (theirs and ours) or bool(theirs & ours)
        machines = {old.get("machine") for old in (entry, last)} - {None}
        is_at_the_same_place = last["address"] == entry.get("address") and (
            last["address"] or not self.inventory
        )
        return bool(is_at_the_same_place) and len(machines) <= 1


@dataclass
class LastStates:
    path: Path
    inventory: str
    records: dict[str, list[Record]] = field(
        default_factory=dict
    )  # by the hosts' names, the last one seen first

    @classmethod
    def read(cls, run: Run, inventory: str) -> Self:
        """Where the file is missing or damaged, the kept runs stand in for it."""
        states = cls(run.reports / "history.json", inventory)
        with suppress(UserError, OSError):
            history = read_json(states.path, formats.HISTORY, History, "a debuglab history")
            for name, host in history["hosts"].items():
                rows = (row for row in (host, *host.get("namesakes", ())) if row["entries"])
                states.records[name] = [
                    Record(r["inventory"], list(map(whole_entry, r["entries"]))) for r in rows
                ]
            return states
        for report in earlier_reports(run):
            for name, entry in report["hosts"].items() if not report.get("what_if") else ():
                alike = states.records.setdefault(name, [])
                if record := next((record for record in alike if record.may_be(entry)), None):
                    record.entries = worth_keeping([*record.entries, entry])
                else:
                    alike.append(Record(None, [entry]))
        return states

    def record_of(self, name: str, entry: Callable[[], Entry]) -> Record | None:
        """`entry` says who the host is. It is asked only if the inventory does not."""
        alike = self.records.get(name, ())
        own = next((record for record in alike if record.inventory == self.inventory), None)
        return own or next((record for record in alike if record.may_be(entry())), None)

    def pasts(self, entries: Mapping[str, Entry]) -> dict[str, list[Entry]]:
        records = {name: self.record_of(name, entry.copy) for name, entry in entries.items()}
        return {name: record.entries for name, record in records.items() if record}

    def last_of(self, name: str, address_of: AddressOf) -> Entry | None:
        record = self.record_of(name, lambda: {"address": address_of(name)})
        return record.entries[0] if record else None

    def save(self, entries: Mapping[str, Entry], its_hosts: Collection[str]) -> None:
        """An inventory forgets only hosts of its own."""
        for name, entry in entries.items():
            old = self.record_of(name, entry.copy)
            new = Record(self.inventory, worth_keeping([entry, *(old.entries if old else ())]))
            self.records[name] = [
                new,
                *(record for record in self.records.get(name, ()) if record is not old),
            ]
        hosts: dict[str, Any] = {}
        for name, records in self.records.items():
            is_there = name in its_hosts or name in entries
            rows = [vars(record) for record in records if is_there or record.inventory != self.inventory]
            if rows:
                hosts[name] = {**rows[0], "namesakes": rows[1:]} if rows[1:] else rows[0]
        write_text(self.path, json.dumps({"format": formats.HISTORY, "hosts": hosts}) + "\n")
