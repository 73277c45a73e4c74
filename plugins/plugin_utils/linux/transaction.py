"""What a role asks of the package manager."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...module_utils.packages import ledger
from ..model.host import Host
from ..model.linux_files import Files
from ..model.linux_packages import Offer


@dataclass(frozen=True)
class Transaction:
    """See the package_change module."""

    install: dict[str, str] = field(default_factory=dict)
    reinstall: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    pin: str = ""
    exclude: list[str] = field(default_factory=list)
    moves_driver: bool = False
    record: bool = True


@dataclass(frozen=True)
class Request:
    """`choose` gets what the repositories offer of `names`, and raises UserError if that won't do."""

    names: list[str]
    choose: Callable[[Sequence[Offer]], Transaction]


def recorded_packages(host: Host, role: str) -> list[str] | None:
    """None for a role that has added neither a package nor a repository."""
    names = host.read(Files).record(str(ledger.RECORD)).get("packages", {}).get(role)
    return None if names is None else list(names)
