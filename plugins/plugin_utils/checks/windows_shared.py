"""What the Windows checks share."""

from functools import partial

from ..model.finding import Finding
from ..model.host import Host
from ..model.windows_settings import Records
from .registry import WINDOWS, check, ok, pending

windows_check = partial(check, systems=WINDOWS)


def awaits_reboot(host: Host, id: str) -> bool:
    return id in host.read(Records).pending


def settled(host: Host, id: str, expected: str, found: str) -> Finding:
    """For what looks right: it isn't until the reboot that its change asked for."""
    return (
        pending(expected, f"{found}, from the next boot") if awaits_reboot(host, id) else ok(expected, found)
    )
