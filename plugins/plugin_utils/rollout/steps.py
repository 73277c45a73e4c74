"""Define the steps of a rollout. Each step is one I/O operation that an action plugin performs."""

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
_GPU_ROLES = (DRIVER, "gpu_mode")


class Act(StrEnum):
    SURVEY = "survey"
    QUEUE = "queue"  # wait for a place in a batch
    WAIT = "wait"
    CLAIM = "claim"
    # Prepare the change
    PREPARE = "prepare"
    ASK_PEERS = "ask_peers"  # check whether another run is testing a driver on another host of this run
    BEFORE_HOOK = "before_change"
    DRAIN = "drain"
    # Make the change
    INSTALL = "install"  # install the prepared packages of all roles
    REPAIR = "repair"
    REBOOT = "reboot"
    # Test the changed host
    TEST = "test"
    PROVE = "prove"
    # Roll the change back
    UNDO = "undo"
    SET_MODES = "set_modes"
    # Return the host to service
    RESUME = "resume"
    KEEP_OUT = "keep_out"
    AFTER_HOOK = "after_change"
    END = "end"


COMMITTING = (Act.INSTALL, Act.REPAIR, Act.REBOOT)


class Wait(StrEnum):
    USERS = "users"
    OTHER_RUN = "other_run"
    BOOT = "boot"
    IDLE_GPUS = "idle_gpus"  # wait until the GPUs are idle, so that the CUDA test can run
    CONNECTION = "connection"


class Drain(StrEnum):
    """List the values of the scheduler_node module's `state` option that drain a node or keep it drained."""

    ALWAYS = "drained"
    IF_EMPTY = "drained_if_empty"
    ONLY_READ = "kept_drained"


@dataclass(frozen=True)
class Step:
    act: Act
    repairs: dict[str, list[Finding]] = field(default_factory=dict)
    reboot_for: list[Finding] = field(default_factory=list)
    text: str = ""  # what the step waits for, or why the node stays drained
    seconds: float = 0  # the longest time that the step waits
    wait: Wait | None = None
    drain: Drain | None = None
    claim: Claim | None = None  # the claim to write to the host; in the END step, None deletes the claim
    is_new: bool = False  # the claim starts a new change, so an existing rollback journal is out of date
    # The entries to add to the rollback journal; None if the host has no journal.
    undo: tuple[Undo, ...] | None = None
    test: KernelTest | None = None
    modes: Modes = field(default_factory=dict)

    def _findings(self) -> list[Finding]:
        return [finding for due in (*self.repairs.values(), self.reboot_for) for finding in due]

    @property
    def disturbs(self) -> bool:
        """Return True if the step may end or disturb a job."""
        return bool(self.reboot_for) or Effect.DISTURBS_JOBS in effects_of(self._findings(), self.repairs)

    @property
    def only_writes_files(self) -> bool:
        return not self.reboot_for and all(map(_only_writes_files, self._findings()))

    @property
    def touches_gpus(self) -> bool:
        findings = (finding for role in _GPU_ROLES for finding in self.repairs.get(role, ()))
        return bool(self.reboot_for) or not all(map(_only_writes_files, findings))

    @property
    def moves_driver(self) -> bool:
        """Return True if the step installs a different driver, or boots a new driver for the first time."""
        return bool({Effect.REPLACES_DRIVER, Effect.BOOTS_NEW_DRIVER} & effects_of(self._findings()))


def _only_writes_files(finding: Finding) -> bool:
    return Effect.ONLY_WRITES_FILES in effects_of([finding])


def keys_of(findings: Iterable[Finding]) -> set[str]:
    """Return a key for each finding.

    The keys identify a repair that was already tried, so that a repair that does not help is not repeated forever.
    """
    return {repr((finding.id, finding.gpus, finding.faults)) for finding in findings}


def repair_keys(repairs: dict[str, list[Finding]]) -> set[str]:
    return keys_of(finding for due in repairs.values() for finding in due)
