"""What a role asks of the package manager."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ....module_utils.records import LEDGER
from ...core.host import Host
from . import records
from .packages import Offer


@dataclass(frozen=True)
class Transaction:
    """See doc_fragments/package_transactions.py."""

    install: dict[str, str] = field(default_factory=dict)
    reinstall: list[str] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    pin: str = ""
    exclude: list[str] = field(default_factory=list)
    moves_driver: bool = False
    moves_held: bool = False
    removable: list[str] | None = None
    record: bool = True


@dataclass(frozen=True)
class Request:
    """`choose` gets what the repositories offer of `names`, and raises UserError if that won't do."""

    names: list[str]
    choose: Callable[[Sequence[Offer]], Transaction]


def recorded_packages(host: Host, role: str) -> list[str] | None:
    """None for a role that has added neither a package nor a repository."""
    ledger = records.read(host, LEDGER)
    return ledger["packages"].get(role) if ledger else None
