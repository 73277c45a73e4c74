"""Find evidence that a role has weakened the security settings of a Windows host."""

from ...core.check import REGISTERED
from ...core.host import Host
from .store import Records


def recorded_grants(host: Host, role: str) -> list[str]:
    """Return a description of the role's undo record, and of each of the role's changes that still needs a reboot."""
    records = host.read(Records)
    waiting = sorted({check.id for check in REGISTERED if check.role == role} & records.pending)
    signs = [rf"the record {role} in HKLM\SOFTWARE\debuglab"] if records.texts.get(role) else []
    return signs + [f"{id} waits for a reboot" for id in waiting]
