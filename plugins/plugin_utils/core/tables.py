"""Load the TOML data tables, and look up GPU generations in generations.toml."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .version import Version


@cache
def _table_files() -> dict[str, Path]:
    """Return the path of each TOML table by name. A table is stored in the same folder as the code that reads it."""
    return {path.stem: path for path in Path(__file__).parents[1].rglob("*.toml")}


@cache
def load_table(name: str) -> dict[str, Any]:
    return tomllib.loads(_table_files()[name].read_text(encoding="utf-8"))


def load_all_tables() -> None:
    for name in _table_files():
        load_table(name)


@dataclass(frozen=True, eq=False)
class Generation:
    name: str
    capability: Version
    pci_ids: tuple[range, ...]
    names: str | None
    first_toolkit: Version | None
    last_toolkit: Version | None
    last_driver: Version | None

    def supports_toolkit(self, toolkit: Version) -> bool:
        return (self.first_toolkit or toolkit.release) <= toolkit.release <= (self.last_toolkit or toolkit)

    @property
    def has_preemption(self) -> bool:
        """Return True if GPUs of this generation can keep drawing the desktop while a debugger stops a CUDA kernel."""
        return self.capability.major >= 6

    @property
    def toolkits(self) -> str:
        if not self.last_toolkit:
            return f"CUDA {self.first_toolkit} or newer"
        return f"CUDA {self.first_toolkit or 'up'} to {self.last_toolkit}"


@cache
def generations() -> tuple[Generation, ...]:
    def bound(row: dict[str, Any], key: str) -> Version | None:
        return Version.parse(row[key]) if key in row else None

    return tuple(
        Generation(
            row["name"],
            Version.parse(row["capability"]),
            tuple(range(int(ids[:4], 16), int(ids[5:], 16) + 1) for ids in row["pci_ids"]),
            row.get("names"),
            bound(row, "first_toolkit"),
            bound(row, "last_toolkit"),
            bound(row, "last_driver"),
        )
        for row in load_table("generations")["generations"]
    )


@cache
def generation_of(device_id: int | None, name: str = "") -> Generation | None:
    """Return the GPU's generation.

    Return None if the GPU is newer than the table, or if it has no device id and its name does not identify a
    generation.
    """
    if device_id is not None:
        return next((row for row in generations() if any(device_id in ids for ids in row.pci_ids)), None)
    return next((row for row in generations() if row.names and re.search(row.names, name)), None)
