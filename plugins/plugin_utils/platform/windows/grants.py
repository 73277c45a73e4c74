"""The signs that a role has loosened a Windows host."""

from ...core.check import REGISTERED
from ...core.host import Host
from .store import Records


def recorded_grants(host: Host, role: str) -> list[str]:
    """Return the role's undo record, and those of its changes that wait for a reboot."""
    records = host.read(Records)
    waiting = sorted({check.id for check in REGISTERED if check.role == role} & records.pending)
    signs = [rf"the record {role} in HKLM\SOFTWARE\debuglab"] if records.texts.get(role) else []
    return signs + [f"{id} waits for a reboot" for id in waiting]
