"""Read and write history.json, which keeps each host's last state until the host is removed from its inventory.

Several inventories may share a report folder. Two inventories may use the same name for different hosts.
"""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ...module_utils import formats
from ..core.errors import UserError
from ..core.writing import write_text
from ..stored.files import read_json
from ..stored.report import History
from .entry import Entry, entry_with_defaults
from .files import earlier_reports
from .history import entries_to_keep
from .store import Run

AddressOf = Callable[[str], str | None]


@dataclass(eq=False)
class Record:
    inventory: str | None  # the inventory that last had the host, or None if unknown
    entries: list[Entry]  # newest first

    def may_be_same_host(self, entry: Entry) -> bool:
        """Return True if `entry`, from another inventory, may be the same host as this record.

        The two hosts are compared by address and machine id, or by GPU UUIDs if the record has no address.
        """
        last = self.entries[0]
        if "address" not in last:
            old_uuids = {gpu["uuid"] for old in self.entries for gpu in old["gpus"] or ()}
            new_uuids = {gpu["uuid"] for gpu in entry.get("gpus") or ()}
            return not (old_uuids and new_uuids) or bool(old_uuids & new_uuids)
        machines = {old.get("machine") for old in (entry, last)} - {None}
        has_same_address = last["address"] == entry.get("address") and (last["address"] or not self.inventory)
        return bool(has_same_address) and len(machines) <= 1


@dataclass
class LastStates:
    path: Path
    inventory: str
    # For each host name, the records of the hosts with that name. The most recently seen host is first.
    records: dict[str, list[Record]] = field(default_factory=dict)

    @classmethod
    def read(cls, run: Run, inventory: str) -> Self:
        """Read history.json.

        If the file is missing or damaged, rebuild the history from the reports of earlier runs.
        """
        states = cls(run.reports / "history.json", inventory)
        with suppress(UserError, OSError):
            history = read_json(states.path, formats.HISTORY, History, "a debuglab history")
            for name, host in history["hosts"].items():
                rows = (row for row in (host, *host.get("namesakes", ())) if row["entries"])
                states.records[name] = [
                    Record(r["inventory"], list(map(entry_with_defaults, r["entries"]))) for r in rows
                ]
            return states
        for report in earlier_reports(run):
            for name, entry in report["hosts"].items() if not report.get("what_if") else ():
                same_name = states.records.setdefault(name, [])
                if record := next((record for record in same_name if record.may_be_same_host(entry)), None):
                    record.entries = entries_to_keep([*record.entries, entry])
                else:
                    same_name.append(Record(None, [entry]))
        return states

    def record_of(self, name: str, entry: Callable[[], Entry]) -> Record | None:
        """Return the history record of the host with this name, or None.

        A record from the current inventory is preferred. The function `entry` is called only if the current inventory
        has no record of the host. Its result identifies the host among the other inventories' records.
        """
        same_name = self.records.get(name, ())
        own = next((record for record in same_name if record.inventory == self.inventory), None)
        return own or next((record for record in same_name if record.may_be_same_host(entry())), None)

    def histories(self, entries: Mapping[str, Entry]) -> dict[str, list[Entry]]:
        records = {name: self.record_of(name, entry.copy) for name, entry in entries.items()}
        return {name: record.entries for name, record in records.items() if record}

    def last_entry(self, name: str, address_of: AddressOf) -> Entry | None:
        record = self.record_of(name, lambda: {"address": address_of(name)})
        return record.entries[0] if record else None

    def save(self, entries: Mapping[str, Entry], inventory_hosts: Collection[str]) -> None:
        """Add the entries to history.json, and remove the hosts that are no longer in this inventory.

        Hosts of other inventories are never removed.
        """
        for name, entry in entries.items():
            old = self.record_of(name, entry.copy)
            new = Record(self.inventory, entries_to_keep([entry, *(old.entries if old else ())]))
            self.records[name] = [
                new,
                *(record for record in self.records.get(name, ()) if record is not old),
            ]
        hosts: dict[str, Any] = {}
        for name, records in self.records.items():
            is_in_inventory = name in inventory_hosts or name in entries
            rows = [
                vars(record) for record in records if is_in_inventory or record.inventory != self.inventory
            ]
            if rows:
                hosts[name] = {**rows[0], "namesakes": rows[1:]} if rows[1:] else rows[0]
        write_text(self.path, json.dumps({"format": formats.HISTORY, "hosts": hosts}) + "\n")
