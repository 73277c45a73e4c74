"""Decide which host may be changed next.

Batches are filled with idle hosts, so a long job on one host does not delay the other hosts.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

# If a host is still draining after this many seconds, the rollout may start to drain another host.
SLOW_DRAIN_SECONDS = 15


class Stage(StrEnum):
    QUEUED = "queued"  # waits to be changed, and is not known to be busy
    BUSY = "busy"
    DRAINING = "draining"
    DRAINED = "drained"  # has no jobs left, and waits for a place in a batch
    CHANGING = "changing"
    DONE = "done"
    PARKED = "parked"  # stays out of service until an administrator reboots the host
    FAILED = "failed"  # the host failed, so the rollout starts no new batch
    WORSE = "worse"  # the change broke the host, so the rollout starts no new change


ENDED = (Stage.DONE, Stage.PARKED, Stage.FAILED, Stage.WORSE)


def batch_sizes(settings: list[str], hosts: int) -> list[int]:
    """Convert counts and percentages to batch sizes, as Ansible's `serial` does.

    The last size is used for all later batches.
    """
    return [max(hosts * int(size[:-1]) // 100, 1) if size.endswith("%") else int(size) for size in settings]


def batch_numbers(hosts: list[str], sizes: list[int]) -> dict[str, int]:
    """Return the batch number of each host, assuming that the hosts are changed in the given order."""
    places = (number for number in count(1) for __ in range(sizes[min(number, len(sizes)) - 1]))
    return dict(zip(hosts, places, strict=False))


@dataclass
class Batches:
    sizes: list[int]
    stages: dict[str, Stage]  # by host name, in the order in which the hosts are changed
    number: int = 1
    members: list[str] = field(default_factory=list)  # the hosts in the current batch
    draining_since: dict[str, float] = field(default_factory=dict)
    moving_driver: list[str] = field(default_factory=list)
    # `disturbing` lists the hosts whose change disturbs jobs. `sick` lists the hosts among them that have a GPU health
    # fault. `accepted` lists the hosts that passed the tests after their change.
    disturbing: list[str] = field(default_factory=list)
    sick: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    # `of_other_runs` lists the hosts where another run, still active or not, started a driver change. `unproven` lists
    # the hosts among them where this run has not seen that driver change succeed.
    of_other_runs: list[str] = field(default_factory=list)
    unproven: list[str] = field(default_factory=list)
    halted_by: str | None = None  # why the whole run was stopped, such as a full disk on the controller

    def _in(self, *stages: Stage) -> list[str]:
        return [host for host, stage in self.stages.items() if stage in stages]

    def _free_places(self) -> int:
        def left() -> int:
            return self.sizes[min(self.number, len(self.sizes)) - 1] - len(self.members)

        if left() <= 0 and not self._in(Stage.CHANGING, Stage.FAILED, Stage.WORSE):
            self.number, self.members = self.number + 1, []
        return max(left(), 0)

    def _queued_before(self, host: str) -> int:
        order = list(self.stages)
        return sum(self.stages[other] == Stage.QUEUED for other in order[: order.index(host)])

    @property
    def _is_driver_tested(self) -> bool:
        return sum(self.stages[host] in ENDED for host in self.moving_driver) >= self.sizes[0]

    @property
    def is_testing_driver(self) -> bool:
        """Return True if some hosts must still wait until the first batch has tested the new driver."""
        return not self._is_driver_tested and len(self.stages) > self.sizes[0]

    def note_other_run(self, host: str) -> None:
        self.of_other_runs += [host] * (host not in self.of_other_runs)

    def yield_to_other_run(self, host: str) -> None:
        """Record that another run is testing a driver on `host`, so that this run starts no driver test of its own."""
        self.note_other_run(host)
        self.unproven += [host] * (host not in self.unproven)

    def must_wait_for_others(self, host: str, is_sick: bool, moves_driver: bool) -> tuple[bool, str | None]:
        """Return whether `host` must wait for another host, and the reason if `host` can't be changed at all."""
        if moves_driver and self.is_testing_driver:
            if others := [other for other in self.unproven if other != host]:
                return False, f"another run is trying a driver on {', '.join(others)}, or has just done so"
            if host not in self.of_other_runs and set(self.of_other_runs) - set(self._in(*ENDED)):
                return True, None
        if not is_sick:
            return False, None
        self.sick += [host] * (host not in self.sick)
        healthy = set(self.disturbing) - set(self.sick)
        if not healthy or healthy & set(self.accepted):
            return False, None
        if healthy <= set(self._in(*ENDED)):
            return (
                False,
                "it has a fault in its health, and no healthy host was accepted with the change before it",
            )
        return True, None

    def halt(self, why: str) -> None:
        self.halted_by = why

    def why_stopped(self, host: str) -> str | None:
        """Return the reason why no change may start on `host`, or None if a change may start."""
        worse, failed, parked = self._in(Stage.WORSE), self._in(Stage.FAILED), self._in(Stage.PARKED)
        if worse or (failed and host not in self.members and not self._free_places()):
            return f"{', '.join(worse or failed)} failed first"
        if self.halted_by and self.stages[host] != Stage.CHANGING:
            return self.halted_by
        if len(parked) >= max(self.sizes) and host not in self.members:
            return f"a whole batch is out of service until you reboot it: {', '.join(parked)}"
        return None

    def may_change(self, host: str, is_drained: bool, moves_driver: bool, is_urgent: bool) -> bool:
        """Add `host` to the current batch and return True, if the host may be changed now.

        `is_urgent` means that the host is in the middle of a change, so the host always joins the current batch.
        """
        self.stages[host] = Stage.DRAINED if is_drained else Stage.QUEUED
        ahead = 0 if is_drained else len(self._in(Stage.DRAINED)) + self._queued_before(host)
        has_free_place = self._free_places() > ahead and len(self._in(Stage.CHANGING, Stage.PARKED)) < max(
            self.sizes
        )
        # An idle host may go ahead of at most one batch of draining hosts. The limit is needed because the idle host
        # may turn out to be busy too.
        has_free_place &= is_drained or len(self._in(Stage.DRAINING, Stage.DRAINED)) <= max(self.sizes)
        # Test a new driver on no more hosts than the size of the first batch, even if earlier batches held other
        # changes.
        trials = len(self.moving_driver[: self.sizes[0]])
        if not (
            is_urgent
            or (has_free_place and (not moves_driver or self._is_driver_tested or trials < self.sizes[0]))
        ):
            return False
        self.stages[host] = Stage.CHANGING
        self.members.append(host)
        self.moving_driver += [host] * moves_driver
        return True

    def may_drain(self, host: str, now: float) -> bool:
        self.stages[host] = Stage.BUSY
        out = len(self._in(Stage.DRAINING, Stage.DRAINED))
        slow = sum(
            now - self.draining_since[other] > SLOW_DRAIN_SECONDS for other in self._in(Stage.DRAINING)
        )
        is_needed = out + self._queued_before(host) < self._free_places() + slow
        if not is_needed or out + len(self._in(Stage.CHANGING, Stage.PARKED)) >= max(self.sizes):
            return False
        self.leave_batch(host, Stage.DRAINING, now)
        return True

    def leave_batch(self, host: str, stage: Stage, now: float) -> None:
        """Remove `host` from the current batch while it waits, so that another host can take its place."""
        self.stages[host] = stage
        if stage == Stage.DRAINING:
            self.draining_since.setdefault(host, now)
        self.members = [member for member in self.members if member != host]
        self.moving_driver = [member for member in self.moving_driver if member != host]

    def end(
        self,
        host: str,
        stage: Stage,
        moved_driver: bool = False,
        is_accepted: bool = False,
        needs_driver: bool = True,
    ) -> None:
        self.stages[host] = stage
        self.accepted += [host] * is_accepted
        if needs_driver and host in self.of_other_runs:
            self.yield_to_other_run(host)
        if stage in (Stage.FAILED, Stage.WORSE) and host not in self.members:
            self.members.append(host)
        if not moved_driver:
            self.moving_driver = [member for member in self.moving_driver if member != host]

    def end_unreachable(self, hosts: set[str]) -> None:
        """Mark the unreachable `hosts` as ended, because Ansible runs no more tasks for an unreachable host."""
        for host in hosts - set(self._in(*ENDED)):
            self.end(host, Stage.WORSE if self.stages[host] == Stage.CHANGING else Stage.DONE)
