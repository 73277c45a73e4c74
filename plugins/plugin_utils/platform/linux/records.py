"""The undo records of a Linux host, as its survey returned them."""

from typing import Any, TypeVar

from ....module_utils import records
from ...core.host import Host, Unobserved
from .found_files import Files

CLAIM = records.CLAIM.path

T = TypeVar("T")


def read(host: Host, record: records.UndoRecord[T]) -> T | None:
    """None only if the host has no such record. A damaged one makes the check that needs it `unknown`."""
    found = host.read(Files)
    try:
        return record.parse(found.text(record.path)) if record.path in found.contents else None
    except records.DamagedRecord as error:
        raise Unobserved(str(error)) from None


def record_of(role: str, host: Host) -> dict[str, Any]:
    """What a role found, for code that serves any role."""
    path = records.path_of(role)
    declared = (record for record in records.SURVEYED if record.path == path)
    return read(host, next(declared, records.UndoRecord(path, dict))) or {}


def damage(host: Host) -> list[str]:
    found, faults = host.read(Files), []
    for record in records.SURVEYED:
        try:
            if record.path in found.contents:
                record.parse(found.text(record.path))
        except records.DamagedRecord as error:
            faults.append(str(error))
    return faults


def driver_moved_in_this_boot(host: Host) -> bool:
    """File times can't tell this once the clock has been set."""
    claim = read(host, records.CLAIM)
    return claim is not None and claim.get("driver_moved_in_boot") == host.system.boot_id
