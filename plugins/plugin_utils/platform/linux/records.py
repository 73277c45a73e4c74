"""Read a Linux host's undo records from the data collected from the host.

An undo record stores the state before debuglab's changes.
"""

from typing import Any, TypeVar

from ....module_utils import records
from ...core.host import Host, Unobserved
from .found_files import Files

CLAIM = records.CLAIM.path

T = TypeVar("T")


def read(host: Host, record: records.UndoRecord[T]) -> T | None:
    """Return the parsed record, or None if the host does not have it.

    Raise Unobserved if the record is damaged, so that the check that needs the record reports `unknown`.
    """
    found = host.read(Files)
    try:
        return record.parse(found.text(record.path)) if record.path in found.contents else None
    except records.DamagedRecord as error:
        raise Unobserved(str(error)) from None


def record_of(role: str, host: Host) -> dict[str, Any]:
    """Return the original values that the role recorded before it changed them. This function works for any role."""
    path = records.path_of(role)
    declared = (record for record in records.SURVEYED if record.path == path)
    return read(host, next(declared, records.UndoRecord(path, dict))) or {}


def damaged_records(host: Host) -> list[str]:
    found, faults = host.read(Files), []
    for record in records.SURVEYED:
        try:
            if record.path in found.contents:
                record.parse(found.text(record.path))
        except records.DamagedRecord as error:
            faults.append(str(error))
    return faults


def driver_changed_in_this_boot(host: Host) -> bool:
    """Return True if debuglab has changed the driver's packages since the last boot.

    The function compares boot ids, because file times are not reliable after the clock has been set.
    """
    claim = read(host, records.CLAIM)
    return claim is not None and claim.get("driver_moved_in_boot") == host.system.boot_id
