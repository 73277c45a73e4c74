"""The description of a check, which `debuglab checks`, `debuglab explain` and the doctor print."""

from typing import NamedTuple


class CheckInfo(NamedTuple):
    id: str
    why: str
    remedy: str
    systems: tuple[str, ...] = ("linux", "windows")
    role: str | None = None  # The role that repairs the fault.
    expected: str = ""  # Only the doctor's checks set this. A host check words it anew in each finding.
