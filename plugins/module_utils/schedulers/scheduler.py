"""Defines the interface to a job scheduler: drain a node, list its jobs, and return the node to service."""

from __future__ import annotations

import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass

from ..process import search_path

_COMMAND_SECONDS = 60


class SchedulerError(Exception):
    """Raised when a scheduler command fails. The message gives the cause."""


class Conflict(SchedulerError):
    """Raised when an update of a node is rejected because someone else changed the node after debuglab read it."""


@dataclass(frozen=True)
class Node:
    name: str
    drained_by: str | None  # "us" (debuglab) or "others"; None while the node is in service
    reason: str
    jobs: list[str]  # the jobs and pods that must end or move before the node is empty
    problem: str | None  # why the node could not run a job even if it were in service
    # The start time of the scheduler's agent on the node, which changes after a reboot.
    agent_started: str = ""
    refusal: str | None = None  # why the node must not be drained, or why a drain could not empty it
    failure: str | None = None  # a node failure that the scheduler recorded during debuglab's drain


class Scheduler(ABC):
    def __init__(self, names: list[str]) -> None:
        """Select the node by the first of these names that the scheduler knows."""
        self.name = self.find(names)

    @abstractmethod
    def find(self, names: list[str]) -> str: ...

    @abstractmethod
    def node(self) -> Node: ...

    @abstractmethod
    def drain(self, node: Node, reason: str) -> None:
        """Stop new jobs on the node. The node must be in service, or already drained by debuglab."""

    def has_drain(self, node: Node, reason: str) -> bool:
        """Return True if debuglab has already drained the node with this reason."""
        return node.drained_by == "us" and node.reason.endswith(reason)

    @abstractmethod
    def resume(self) -> None: ...

    def hides_failure(self, node: Node) -> bool:
        """Return True if the node has a failure that the drain reason in the scheduler does not mention."""
        return node.failure is not None and node.failure not in node.reason

    def publish_failure(self, node: Node) -> None:  # noqa: B027
        """Replace debuglab's drain reason with a description of the node's failure."""

    def evict(self) -> None:  # noqa: B027
        """Move workloads to other nodes, if they can move without losing work."""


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
