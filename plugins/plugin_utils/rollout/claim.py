"""The record on a host that a run is changing it. It keeps a second run away, and lets the next one finish."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Self

from ...module_utils import formats
from ...module_utils.shapes import load
from ..core.errors import UserError
from ..core.host import Host, Unobserved
from ..platform.linux.found_files import Files
from ..platform.linux.records import CLAIM
from ..platform.windows.store import Records
from .baseline import Baseline

NAME = "change"  # among the records on Windows
# Nothing tells one controller that another one was killed, so a claim lapses unless it is renewed.
LASTS_SECONDS = 3600


@dataclass(frozen=True)
class Restoring:
    why: str
    is_interrupted: bool  # somebody came in between, so nothing is known against the change
    driver: str  # the one that is given up
    undone_in_boot: str | None = None


@dataclass(frozen=True, kw_only=True)
class Change:
    """All of a change that has to outlast its run. The defaults are the careful ones, for a record that lacks a key."""

    baseline: Baseline
    owes_hook: bool
    has_begun: bool = True  # until then, the host is only being prepared and drained
    moves_driver: bool = True
    needs_kernel: bool = True  # it touched the driver or the GPUs, so only a kernel's result accepts it
    has_journal: bool = False  # from which it can be undone
    is_left_to_user: bool = (
        False  # for its reboot, after which the host may serve for months with no run of ours
    )
    driver_moved_in_boot: str = ""
    idle_holders: tuple[str, ...] = ()  # see Desired
    restoring: Restoring | None = None

    @classmethod
    def planned(cls, baseline: Baseline) -> "Change":
        return cls(
            baseline=baseline, owes_hook=False, has_begun=False, moves_driver=False, needs_kernel=False
        )

    def is_like(self, other: "Change") -> bool:
        """Apart from what differs a little in every survey."""
        return replace(self, baseline=other.baseline, idle_holders=other.idle_holders) == other


@dataclass(frozen=True)
class Identity:
    run: str
    controller: str  # its host name
    pid: int
    machine: str = ""  # tells apart controllers of one name, such as containers


@dataclass(frozen=True)
class Claim:
    owner: Identity
    until: float  # 0 once its run has ended and left the host unfinished
    change: Change

    @classmethod
    def parse(cls, text: str, place: str) -> Self | None:
        """None for no text."""
        if not text:
            return None
        try:
            record = json.loads(text)
            if record["format"] != formats.RECORD:
                raise ValueError(f"its format is not {formats.RECORD}")
            return cls(load(Identity, record), float(record["until"]), load(Change, record))
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(
                f"The record of an unfinished change, {place}, is damaged ({error}). "
                "Delete it to take the host as it is now."
            ) from None

    @property
    def text(self) -> str:
        return json.dumps(
            {"format": formats.RECORD, **asdict(self.owner), "until": self.until, **asdict(self.change)}
        )

    @property
    def holder(self) -> str:
        until = datetime.fromtimestamp(self.until, UTC)
        return (
            f"a run on {self.owner.controller} (pid {self.owner.pid}) is changing it; "
            f"its claim lapses at {until:%F %R} UTC"
        )


def claim_text(host: Host) -> str:
    with suppress(Unobserved):
        if host.family == "windows":
            return host.read(Records).texts.get(NAME, "")
        return host.read(Files).text(CLAIM).rstrip("\n")
    return ""


def claim_on(host: Host) -> Claim | None:
    return Claim.parse(
        claim_text(host), CLAIM if host.family == "linux" else rf"HKLM\SOFTWARE\debuglab\{NAME}"
    )
