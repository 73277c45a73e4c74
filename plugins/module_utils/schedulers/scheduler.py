"""What we need of a scheduler: to take a node out of service, to see it empty, and to hand it back."""

from __future__ import annotations

import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass

from ..process import search_path

_COMMAND_SECONDS = 60


class SchedulerError(Exception):
    """A failure whose message names its cause."""


class Conflict(SchedulerError):
    """The node changed between our look at it and our change, which was not made."""


@dataclass(frozen=True)
class Node:
    name: str
    drained_by: str | None  # "us" or "others"; None while it is in service
    reason: str
    jobs: list[str]  # what has to end or move before the node is empty
    problem: str | None  # why it could not run a job, were it in service
    agent_started: str = ""  # changes when the scheduler hears from the node after a reboot
    refusal: str | None = None  # why it must not be drained, or why a drain could not empty it
    failure: str | None = None  # what the scheduler recorded against it during our drain


class Scheduler(ABC):
    def __init__(self, names: list[str]) -> None:
        """The node is the first of these names that the scheduler knows."""
        self.name = self.find(names)

    @abstractmethod
    def find(self, names: list[str]) -> str: ...

    @abstractmethod
    def node(self) -> Node: ...

    @abstractmethod
    def drain(self, node: Node, reason: str) -> None:
        """Of a node that is in service, or that we drained."""

    def has_drain(self, node: Node, reason: str) -> bool:
        """Whether `drain` would change nothing."""
        return node.drained_by == "us" and node.reason.endswith(reason)

    @abstractmethod
    def resume(self) -> None: ...

    def hides_failure(self, node: Node) -> bool:
        """Whether the node has a failure that its reason does not name."""
        return node.failure is not None and node.failure not in node.reason

    def publish_failure(self, node: Node) -> None:  # noqa: B027
        """Replace our reason with the node's failure."""

    def evict(self) -> None:  # noqa: B027
        """Move what can be moved without loss."""


def attempt(*argv: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    if not shutil.which(argv[0], path=search_path()):
        raise SchedulerError(f"{argv[0]} was not found. Set debuglab_scheduler_path to its folder.")
    try:
        return subprocess.run(
            ["env", f"PATH={search_path()}", *argv],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise SchedulerError(f"{argv[0]} gave no answer in {_COMMAND_SECONDS} s") from None


def output(*argv: str) -> str:
    done = attempt(*argv)
    if done.returncode:
        raise SchedulerError(f"{' '.join(argv[:2])} failed: {(done.stderr or done.stdout).strip()[-500:]}")
    return done.stdout
