"""The steps of a rollout. Each is one piece of I/O for an action to do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ..core.check import effects_of
from ..core.effects import Effect
from ..core.finding import Finding
from ..core.undo import Undo
from .acceptance import KernelTest
from .baseline import Modes
from .claim import Claim

DRIVER = "nvidia_driver"
_ROLES_OF_THE_GPUS = (DRIVER, "gpu_mode")


class Act(StrEnum):
    SURVEY = "survey"
    QUEUE = "queue"  # it is not the host's turn yet
    WAIT = "wait"
    CLAIM = "claim"
    # Prepare
    PREPARE = "prepare"
    ASK_PEERS = "ask_peers"  # whether another run is trying a driver on one of them
    BEFORE_HOOK = "before_change"
    DRAIN = "drain"
    # Commit
    INSTALL = "install"  # the prepared packages of all roles
    REPAIR = "repair"
    REBOOT = "reboot"
    # Accept
    TEST = "test"
    PROVE = "prove"
    # Restore
    UNDO = "undo"
    SET_MODES = "set_modes"
    # Hand back
    RESUME = "resume"
    KEEP_OUT = "keep_out"
    AFTER_HOOK = "after_change"
    END = "end"


COMMITTING = (Act.INSTALL, Act.REPAIR, Act.REBOOT)


class Wait(StrEnum):
    USERS = "users"
    OTHER_RUN = "other_run"
    BOOT = "boot"
    IDLE_GPUS = "idle_gpus"  # for the test
    CONNECTION = "connection"


class Drain(StrEnum):
    """The states of the scheduler_node module."""

    ALWAYS = "drained"
    IF_EMPTY = "drained_if_empty"
    ONLY_READ = "kept_drained"


@dataclass(frozen=True)
class Step:
    act: Act
    repairs: dict[str, list[Finding]] = field(default_factory=dict)
    reboot_for: list[Finding] = field(default_factory=list)
    text: str = ""  # what is waited for, or why the node is kept out
    seconds: float = 0  # the longest that it waits
    wait: Wait | None = None
    drain: Drain | None = None
    claim: Claim | None = None  # to be written. At the end, None deletes it.
    is_new: bool = False  # the claim begins a new change, and a journal that is there belongs to an old one
    undo: tuple[Undo, ...] | None = None  # to be added to the journal. None if there is no journal.
    test: KernelTest | None = None
    modes: Modes = field(default_factory=dict)

    def _findings(self) -> list[Finding]:
        return [finding for due in (*self.repairs.values(), self.reboot_for) for finding in due]

    @property
    def disturbs(self) -> bool:
        """Whether the step may end or disturb a job."""
        return bool(self.reboot_for) or Effect.DISTURBS_JOBS in effects_of(self._findings(), self.repairs)

    @property
    def only_writes_files(self) -> bool:
        return not self.reboot_for and all(map(_only_writes_files, self._findings()))

    @property
    def touches_gpus(self) -> bool:
        findings = (finding for role in _ROLES_OF_THE_GPUS for finding in self.repairs.get(role, ()))
        return bool(self.reboot_for) or not all(map(_only_writes_files, findings))

    @property
    def moves_driver(self) -> bool:
        """Whether the step installs another driver, or boots one for the first time."""
        return bool({Effect.REPLACES_DRIVER, Effect.BOOTS_NEW_DRIVER} & effects_of(self._findings()))


def _only_writes_files(finding: Finding) -> bool:
    return Effect.ONLY_WRITES_FILES in effects_of([finding])


def keys_of(findings: Iterable[Finding]) -> set[str]:
    """By these a repair is known again, so that one that does not help is not made for ever."""
    return {repr((finding.id, finding.gpus, finding.faults)) for finding in findings}


def repair_keys(repairs: dict[str, list[Finding]]) -> set[str]:
    return keys_of(finding for due in repairs.values() for finding in due)
