"""The records of what we changed on a Linux host. They can't be made anew, so a damaged one is never read as empty."""

import json
from typing import Any

from ...core.host import Host, Unobserved
from ...core.shapes import Each, departure
from ...core.subject import DECLARED
from .found_files import Files

# The modules that write these need fcntl, and this one is imported on Windows too.
FOLDER = "/var/lib/debuglab"
LEDGER = f"{FOLDER}/packages.json"
CLAIM = f"{FOLDER}/change.json"
_LEDGER_SHAPE = {
    "packages": Each([str]),
    "files?": [str],
    "written?": Each({"texts": [str], "replaced": bool}),
    "unfinished?": [str],
}


class DamagedRecord(Unobserved):
    pass


def record_path(role: str) -> str:
    """Where a role keeps what it found, to put it back."""
    return f"{FOLDER}/found-{role}.json"


def _shapes() -> dict[str, Any]:
    of_roles = {record_path(subject.role): subject.record for subject in DECLARED if subject.role}
    return {LEDGER: _LEDGER_SHAPE, CLAIM: {"run": str, "baseline": dict}, **of_roles}


def read(host: Host, path: str) -> dict[str, Any]:
    """Empty only if the host has no such record."""
    found = host.read(Files)
    if path not in found.contents:
        return {}
    try:
        record = json.loads(found.text(path))
    except ValueError:
        raise DamagedRecord(f"{path} is damaged: it is not whole JSON") from None
    if not isinstance(record, dict) or record.pop("format", None) != 1:
        raise DamagedRecord(f"{path} is damaged, or is from a newer debuglab: its format is not 1")
    if fault := departure(record, _shapes()[path]):
        raise DamagedRecord(f"{path} is damaged: {fault}")
    return record


def record_of(role: str, host: Host) -> dict[str, Any]:
    return read(host, record_path(role))


def damage(host: Host) -> list[str]:
    found = []
    for path in _shapes():
        try:
            read(host, path)
        except DamagedRecord as error:
            found.append(str(error))
    return found


def driver_moved_in_this_boot(host: Host) -> bool:
    """File times can't tell this once the clock has been set."""
    return bool(read(host, CLAIM).get("driver_moved_in_boot") == host.system.boot_id)
