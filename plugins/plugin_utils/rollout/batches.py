"""Whose turn it is. Batches fill with the hosts that are free, so one long job delays no other host."""

from dataclasses import dataclass, field
from enum import StrEnum
from itertools import count

# A host that has drained for this long no longer keeps the next one from draining.
PATIENCE_SECONDS = 15


class Stage(StrEnum):
    QUEUED = "queued"  # free, for all we know
    BUSY = "busy"
    DRAINING = "draining"
    DRAINED = "drained"  # empty, and waiting for its turn
    CHANGING = "changing"
    DONE = "done"
    PARKED = "parked"  # out of service until somebody reboots it
    FAILED = "failed"  # no further batch begins
    WORSE = "worse"  # no further change begins


ENDED = (Stage.DONE, Stage.PARKED, Stage.FAILED, Stage.WORSE)


def batch_sizes(settings: list[str], hosts: int) -> list[int]:
    """As Ansible's `serial` reads them. The last one repeats."""
    return [max(hosts * int(size[:-1]) // 100, 1) if size.endswith("%") else int(size) for size in settings]


def numbered(hosts: list[str], sizes: list[int]) -> dict[str, int]:
    """Each host's batch, were they taken in this order."""
    places = (number for number in count(1) for __ in range(sizes[min(number, len(sizes)) - 1]))
    return dict(zip(hosts, places, strict=False))


@dataclass
class Batches:
    sizes: list[int]
    stages: dict[str, Stage]  # in the order of their turns
    number: int = 1
    members: list[str] = field(default_factory=list)  # of the present batch
    draining_since: dict[str, float] = field(default_factory=dict)
    moving_driver: list[str] = field(default_factory=list)
    # The hosts whose change disturbs jobs, those of them with a fault in their health, and those that were accepted.
    disturbing: list[str] = field(default_factory=list)
    sick: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    # The hosts whose driver another run, living or dead, began to change, and those that did not get it.
    of_other_runs: list[str] = field(default_factory=list)
    unproven: list[str] = field(default_factory=list)
    halted_by: str | None = None  # a fault of the run itself

    def _in(self, *stages: Stage) -> list[str]:
        return [host for host, stage in self.stages.items() if stage in stages]

    def _room(self) -> int:
        def left() -> int:
            return self.sizes[min(self.number, len(self.sizes)) - 1] - len(self.members)

        if left() <= 0 and not self._in(Stage.CHANGING, Stage.FAILED, Stage.WORSE):
            self.number, self.members = self.number + 1, []
        return max(left(), 0)

    def _queued_before(self, host: str) -> int:
        order = list(self.stages)
        return sum(self.stages[other] == Stage.QUEUED for other in order[: order.index(host)])

    @property
    def _is_tried(self) -> bool:
        return sum(self.stages[host] in ENDED for host in self.moving_driver) >= self.sizes[0]

    @property
    def is_on_trial(self) -> bool:
        """Whether some hosts still have to wait for the first batch to try the driver."""
        return not self._is_tried and len(self.stages) > self.sizes[0]

    def note_other_run(self, host: str) -> None:
        self.of_other_runs += [host] * (host not in self.of_other_runs)

    def give_way(self, host: str) -> None:
        """Another run is trying a driver there, so this one tries none."""
        self.note_other_run(host)
        self.unproven += [host] * (host not in self.unproven)

    def must_follow(self, host: str, is_sick: bool, moves_driver: bool) -> tuple[bool, str | None]:
        """Whether the host has to wait for another to go first, and why it can't go at all."""
        if moves_driver and self.is_on_trial:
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

    def stop_for(self, host: str) -> str | None:
        """Why this host is to begin no change."""
        worse, failed, parked = self._in(Stage.WORSE), self._in(Stage.FAILED), self._in(Stage.PARKED)
        if worse or (failed and host not in self.members and not self._room()):
            return f"{', '.join(worse or failed)} failed first"
        if self.halted_by and self.stages[host] != Stage.CHANGING:
            return self.halted_by
        if len(parked) >= max(self.sizes) and host not in self.members:
            return f"a whole batch is out of service until you reboot it: {', '.join(parked)}"
        return None

    def may_change(self, host: str, is_drained: bool, moves_driver: bool, is_urgent: bool) -> bool:
        """Give the host a place in the batch, if it is its turn. `is_urgent`: it is halfway through a change."""
        self.stages[host] = Stage.DRAINED if is_drained else Stage.QUEUED
        ahead = 0 if is_drained else len(self._in(Stage.DRAINED)) + self._queued_before(host)
        has_room = self._room() > ahead and len(self._in(Stage.CHANGING, Stage.PARKED)) < max(self.sizes)
        # A free host may pass a batch of draining ones, but not more: it may turn out to be busy too.
        has_room &= is_drained or len(self._in(Stage.DRAINING, Stage.DRAINED)) <= max(self.sizes)
        # However the earlier batches were filled, a new driver is tried on no more hosts than the first one has.
        trials = len(self.moving_driver[: self.sizes[0]])
        if not (is_urgent or (has_room and (not moves_driver or self._is_tried or trials < self.sizes[0]))):
            return False
        self.stages[host] = Stage.CHANGING
        self.members.append(host)
        self.moving_driver += [host] * moves_driver
        return True

    def may_drain(self, host: str, now: float) -> bool:
        self.stages[host] = Stage.BUSY
        out = len(self._in(Stage.DRAINING, Stage.DRAINED))
        slow = sum(now - self.draining_since[other] > PATIENCE_SECONDS for other in self._in(Stage.DRAINING))
        is_needed = out + self._queued_before(host) < self._room() + slow
        if not is_needed or out + len(self._in(Stage.CHANGING, Stage.PARKED)) >= max(self.sizes):
            return False
        self.step_back(host, Stage.DRAINING, now)
        return True

    def step_back(self, host: str, stage: Stage, now: float) -> None:
        """The host waits for its users, and leaves its place in the batch to another."""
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
            self.give_way(host)
        if stage in (Stage.FAILED, Stage.WORSE) and host not in self.members:
            self.members.append(host)
        if not moved_driver:
            self.moving_driver = [member for member in self.moving_driver if member != host]

    def lose(self, hosts: set[str]) -> None:
        """Ansible runs no further task for a host that drops off the network."""
        for host in hosts - set(self._in(*ENDED)):
            self.end(host, Stage.WORSE if self.stages[host] == Stage.CHANGING else Stage.DONE)
