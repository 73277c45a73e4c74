"""All that a run knows of one host. Only `events.apply` makes a new state from an old one."""

from dataclasses import dataclass, field
from enum import IntEnum

from ...module_utils.schedulers.scheduler import Node
from ..core.finding import Finding
from ..core.undo import Undo
from ..platform.linux.transaction import Transaction
from .acceptance import KernelTest
from .claim import Change, Claim, Restoring
from .steps import Act, Step, Wait


class Age(IntEnum):
    """Of the last survey."""

    FRESH = 0  # nothing has happened since
    RECENT = 1  # the host was only claimed or prepared
    QUEUED = 2  # good enough to ask for a turn
    OLD = 3


@dataclass(frozen=True)
class Due:
    """What the run's first survey says of a host that has a part in the rollout."""

    disturbs: bool = False
    is_busy: bool = False
    is_sick: bool = False


@dataclass(frozen=True)
class SchedulerAccess:
    scheduler: str
    host: str  # where its commands run
    names: tuple[str, ...]  # that the node may have
    path: str | None = None
    evict_local_data: bool = False
    not_work: tuple[str, ...] = ()


@dataclass(frozen=True)
class NodeState:
    last: Node | None = None  # as it was last read
    is_fresh: bool = False  # no step has been taken since
    was_drained: bool = False  # this run has seen it drained, at its own request
    was_left_drained: bool = False  # by an earlier run
    was_resumed_by_others: bool = False
    wait_ran_out: bool = False
    agent_before_reboot: str = ""
    failure: str | None = None  # that the scheduler recorded during our drain

    @property
    def is_ours(self) -> bool:
        return bool(self.last and self.last.drained_by == "us")

    @property
    def is_empty(self) -> bool:
        """Drained, by whomever, and with no job left."""
        return bool(self.last and self.last.drained_by and not self.last.jobs)

    @property
    def jobs(self) -> list[str]:
        return self.last.jobs if self.last else []


@dataclass(frozen=True)
class Prepared:
    roles: tuple[str, ...]
    packages: str  # a digest of those that the host had
    transactions: dict[str, Transaction] = field(default_factory=dict)  # by role; those still to be made
    signing_key: str = ""


@dataclass(frozen=True)
class Tried:
    """So that a step that does not help is not taken for ever."""

    repairs: tuple[str, ...] = ()  # since the last reboot
    reboots: tuple[str, ...] = ()
    transactions: tuple[Transaction, ...] = ()
    acts: tuple[Act, ...] = ()  # every step that changed or claimed something, in order


@dataclass(frozen=True)
class HostState:
    due: Due | None = None
    scheduler: SchedulerAccess | None = None
    node: NodeState = NodeState()

    step: Step | None = None  # the last one that was begun
    survey: Age = Age.OLD
    surveyed_at: float = 0

    # The claim that the host has, and whether its run is another one that is still at work.
    claim: Claim | None = None
    claim_text: str = ""
    is_others: bool = False
    may_be_installing: bool = False  # a package step may still run on the host, unseen
    cannot_claim: bool = False  # such as on a full disk, which must not keep the host from being restored
    journaled: tuple[Undo, ...] = ()  # what the host's journal has been told

    change: Change | None = None
    was_left_unfinished: bool = False  # by a run that ended in good order, such as one that must not reboot
    prepared: Prepared | None = None
    tried: Tried = Tried()
    # As they were before `step`, in case it turns out not to have been made.
    change_before: Change | None = None
    tried_before: Tried = Tried()
    test: KernelTest | None = None  # since the GPUs were last touched

    waiting_since: dict[str, float] = field(default_factory=dict)
    gave_up: tuple[Wait, ...] = ()
    is_stopped: bool = False  # no further change, but for a restore
    has_failed: bool = False
    failures: int = 0  # since the change, or its restore, began
    losses: int = 0  # of the connection, or of a race for the claim

    findings: tuple[Finding, ...] = ()  # about the run itself
    logs: dict[str, str] = field(default_factory=dict)  # of a driver that was given up
    not_restored: tuple[str, ...] = ()

    @property
    def has_begun(self) -> bool:
        return bool(self.change and self.change.has_begun)

    @property
    def restoring(self) -> Restoring | None:
        return self.change.restoring if self.change else None

    @property
    def owes_hook(self) -> bool:
        return bool(self.change and self.change.owes_hook)

    @property
    def is_out(self) -> bool:
        """Out of service for our sake."""
        return self.node.is_ours or self.owes_hook or (self.node.was_drained and self.node.is_empty)

    @property
    def node_is_ready(self) -> bool:
        """For a change that disturbs jobs. Slurm may switch off a node that somebody else drained, too."""
        return self.node.is_empty and (self.has_begun or not (self.node.last and self.node.last.refusal))

    @property
    def is_handed_back(self) -> bool:
        """From then on a job can start at any moment, so no change follows."""
        return self.has_done(Act.RESUME) or self.has_done(Act.AFTER_HOOK)

    def has_done(self, *acts: Act) -> bool:
        return any(act in self.tried.acts for act in acts)

    def since(self, act: Act) -> tuple[Act, ...]:
        """The acts after the last one of this kind, or all of them."""
        acts = self.tried.acts
        return acts[len(acts) - acts[::-1].index(act) :] if act in acts else acts
