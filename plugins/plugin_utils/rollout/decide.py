"""A host's next step: prepare, commit, accept, and hand back or restore.

Every decision is made here, from one survey, the host's state and the batches. An action does the step,
reports what came of it as an event, and asks again.
"""

from dataclasses import dataclass, replace

from ..core.check import blocked
from ..core.required import required
from ..subjects.driver.driver_set import installed_version
from ..subjects.run.checks import CLAIMED, HALTED, SCHEDULER
from . import acceptance, preparation, recording, verdict, work
from .batches import Batches, Stage
from .claim import Identity, Restoring
from .events import Began, Event, Failed, GaveUp, GaveWay, RestoreBegan, Settled, Stopped, apply
from .situation import Situation
from .state import Age, HostState
from .steps import COMMITTING, DRIVER, Act, Drain, Step, Wait

DRAINED = "a drained node with no job"
_BOOT_SECONDS = 120
# With its driver replaced the host has no CUDA, so whoever came in between is waited for only briefly.
_WITHOUT_CUDA_SECONDS = 10
# For somebody who is in the way of a node that is out of service already.
_WHILE_OUT_SECONDS = 300
_UNCHANGED_HOST_SECONDS = 15
_BUSY_SURVEY_SECONDS = 5
# Nothing may come between the survey that saw the host idle and one of these.
_AT_THE_LAST_MOMENT = (Act.INSTALL, Act.REBOOT, Act.UNDO, Act.SET_MODES, Act.TEST)


@dataclass(frozen=True)
class Context:
    name: str  # the host's
    run: Identity
    batches: Batches
    clock: float


def decide(now: Situation, state: HostState, context: Context) -> tuple[HostState, Step]:
    """The step, and the state with that step begun. It also takes or gives up the host's turn in the batches."""
    while not isinstance(step := _Decision(now, state, context).next(), Step):
        state = apply(state, step)
    change = recording.change_by(step, now, state)
    step = recording.claim_before(step, change, now, state, context.run, context.clock) or step
    needed = (
        Age.FRESH if step.act in _AT_THE_LAST_MOMENT else Age.QUEUED if step.act == Act.QUEUE else Age.RECENT
    )
    if state.survey > needed:
        step = Step(Act.SURVEY)
    elif step.act == Act.END:
        step = replace(step, claim=recording.claim_to_leave(now, state))
        _leave(now, state, context)
    return apply(state, Began(step, change, context.clock)), step


def decide_unseen(state: HostState, context: Context, patience: float) -> tuple[HostState, Step]:
    """For a host that does not answer. One that is halfway through a change is waited for `patience` seconds."""
    seconds = patience if state.has_begun else min(patience, _UNCHANGED_HOST_SECONDS)
    # A reboot that failed has been waited for already.
    is_given_up = state.has_failed and state.tried.acts[-1:] in ((Act.REBOOT,), (Act.KEEP_OUT,))
    waited = context.clock - state.waiting_since.get(Wait.CONNECTION, context.clock)
    if waited < seconds and not is_given_up:
        step = Step(Act.WAIT, wait=Wait.CONNECTION, seconds=seconds, text="the connection")
    elif state.node.is_ours and not state.is_others and not state.has_done(Act.KEEP_OUT):
        step = Step(Act.KEEP_OUT, text="failed: the host does not answer")
    else:
        step = Step(Act.END)
        context.batches.end(context.name, Stage.WORSE if state.has_begun else Stage.DONE)
    return apply(state, Began(step, state.change, context.clock)), step


class _Decision:
    """`next` gives a step, or an event after which it has to be asked again."""

    def __init__(self, now: Situation, state: HostState, context: Context) -> None:
        self.now, self.state, self.name = now, state, context.name
        self.batches, self.clock = context.batches, context.clock
        # Leaving it now would leave it without CUDA.
        self.is_urgent = bool(
            state.restoring or (now.harm and (state.has_done(*COMMITTING) or not state.was_left_unfinished))
        )

    def next(self) -> Step | Event:
        now, state = self.now, self.state
        if state.survey == Age.OLD:
            return Step(Act.SURVEY)
        if state.is_others:
            return self._wait_for_other_run()
        if state.may_be_installing and now.needs_claim and not state.cannot_claim:
            return Step(Act.CLAIM)
        is_unsettled = now.is_booting and (now.harm or (now.expects_cuda and now.cuda_fault))
        if (
            state.has_begun
            and is_unsettled
            and now.boot != now.baseline.boot
            and Wait.BOOT not in state.gave_up
        ):
            return self._wait(Wait.BOOT, _BOOT_SECONDS, "the end of its boot")
        if settling := self._settle_what_was_left():
            return settling
        if not state.is_handed_back:
            step, obstacles = (
                work.back(now, state, state.restoring) if state.restoring else work.forward(now, state)
            )
            if answer := (step and self._clear_the_way(step, obstacles)) or self._accept():
                return answer
        return self._hand_back()

    def _settle_what_was_left(self) -> Step | Settled | None:
        """Once its user has rebooted the host and it works, a later failure must not undo that old change."""
        now, state = self.now, self.state
        if not (state.change and state.change.is_left_to_user) or now.driver_awaits_reboot or now.cuda_fault:
            return None
        if state.test is None:
            return Step(Act.TEST, test=now.planned_test)
        # Its user has put it back into service, so a job on a GPU is to be expected.
        is_untested = state.is_out and state.test.devices(acceptance.BUSY)
        return None if is_untested or state.test.devices(acceptance.FAILED) else Settled()

    def _wait(self, wait: Wait, seconds: float, text: str) -> Step | GaveUp:
        if self.clock - self.state.waiting_since.get(wait, self.clock) >= seconds:
            return GaveUp(wait)
        return Step(Act.WAIT, wait=wait, seconds=seconds, text=text)

    def _wait_for_other_run(self) -> Step | Event:
        claim = required(self.state.claim)
        if Wait.OTHER_RUN not in self.state.gave_up:
            self.batches.step_back(self.name, Stage.BUSY, self.clock)
            if claim.change.moves_driver:
                self.batches.note_other_run(self.name)
            return self._wait(Wait.OTHER_RUN, self.now.wait_seconds, claim.holder)
        if any(finding.id == CLAIMED.id for finding in self.state.findings):
            return Step(Act.END)
        return GaveWay(CLAIMED.complete(blocked("no other run", claim.holder)))

    # Prepare and commit

    def _clear_the_way(self, step: Step, obstacles: list[str]) -> Step | Event:
        """The step itself, or what has to come before it."""
        now, state = self.now, self.state
        if step.touches_gpus and not (state.has_begun or state.is_stopped) and (refusal := now.refusal):
            return Failed(refusal)
        if not self.is_urgent and (answer := self._hold_back(step)):
            return answer
        is_hooked = Act.BEFORE_HOOK in now.hooks and step.act in COMMITTING and not state.restoring
        needs_hook = is_hooked and not state.has_done(Act.BEFORE_HOOK)
        needs_node = now.has_scheduler and step.disturbs
        if needs_hook or (needs_node and not state.node_is_ready):
            return self._take_out_of_service(step, obstacles, needs_hook, needs_node)
        if obstacles:
            return self._wait_for_users(obstacles)
        if answer := self._queue(step, is_busy=False) or self._prepare(step):
            return answer
        if state.prepared and state.prepared.transactions.keys() & step.repairs.keys():
            step = replace(step, act=Act.INSTALL)
        if needs_node and not state.node.is_fresh and not step.only_writes_files:
            return Step(Act.DRAIN, drain=Drain.ONLY_READ)
        return step

    def _hold_back(self, step: Step) -> Step | Stopped | None:
        """For the sake of the fleet."""
        is_sick = step.disturbs and bool(self.now.sickness) and not self.state.has_begun
        is_first = step.moves_driver and not self.state.has_done(*COMMITTING)
        must_wait, why = self.batches.must_follow(self.name, is_sick, is_first)
        if not self.state.is_stopped and (why := self.batches.stop_for(self.name) or why):
            return Stopped(HALTED.complete(blocked("a rollout that may go on", why)))
        if must_wait:
            self._step_back()
            return Step(Act.QUEUE)
        return None

    def _step_back(self) -> None:
        self.batches.step_back(self.name, Stage.DRAINING if self.state.is_out else Stage.BUSY, self.clock)

    def _queue(self, step: Step, is_busy: bool) -> Step | None:
        """None once the host has its turn: to be changed, or if it is busy, to be drained."""
        batches, stage = self.batches, self.batches.stages[self.name]
        if is_busy and not self.is_urgent:
            if stage == Stage.CHANGING:
                # It must not keep its place in the batch while its jobs are waited for.
                self._step_back()
            if batches.stages[self.name] == Stage.DRAINING or batches.may_drain(self.name, self.clock):
                return None
            # It may have become free, and then needs no turn to drain.
            is_old = self.clock - self.state.surveyed_at > _BUSY_SURVEY_SECONDS
            return Step(Act.SURVEY if is_old else Act.QUEUE)
        if stage == Stage.CHANGING or batches.may_change(
            self.name, self.state.is_out, step.moves_driver, self.is_urgent
        ):
            return None
        return Step(Act.QUEUE)

    def _prepare(self, step: Step) -> Step | None:
        now, state, prepared = self.now, self.state, self.state.prepared
        asking = preparation.asking_for_packages(now.desired, now.host, step.repairs)
        if prepared is None:
            is_due = bool(
                asking or (step.repairs and preparation.has_files_to_get(now.desired, now.host, step.repairs))
            )
        else:
            is_due = bool(asking) and not (
                set(asking) <= set(prepared.roles) and prepared.packages == now.packages
            )
        if is_due:
            return replace(step, act=Act.PREPARE)
        has_turn = self.batches.stages[self.name] == Stage.CHANGING
        if (
            has_turn
            and step.moves_driver
            and not self.is_urgent
            and not state.has_done(Act.ASK_PEERS, *COMMITTING)
        ):
            return replace(step, act=Act.ASK_PEERS) if self.batches.is_on_trial else None
        return None

    def _take_out_of_service(
        self, step: Step, obstacles: list[str], needs_hook: bool, needs_node: bool
    ) -> Step | Event:
        now, state = self.now, self.state
        is_busy = bool(obstacles or (needs_node and (now.users or state.node.jobs)))
        has_turn = self.batches.stages[self.name] == Stage.DRAINING
        if not has_turn and (queued := self._queue(step, is_busy)):
            return queued
        if state.survey > Age.RECENT:
            return Step(Act.SURVEY)
        if step.disturbs and Wait.USERS not in state.gave_up and (why := self._why_no_drain(needs_node)):
            self._step_back()
            return GaveUp(Wait.USERS, SCHEDULER.complete(blocked(DRAINED, why)) if needs_node else None)
        if prepare := self._prepare(step):
            return prepare
        if needs_hook:
            return Step(Act.BEFORE_HOOK, seconds=now.wait_seconds)
        if self.batches.stages[self.name] == Stage.CHANGING and not self.is_urgent:
            return Step(Act.DRAIN, drain=Drain.IF_EMPTY)
        return Step(Act.DRAIN, drain=Drain.ALWAYS, seconds=self._patience(self.now.wait_seconds))

    def _why_no_drain(self, needs_node: bool) -> str | None:
        node = self.state.node
        if needs_node and node.was_resumed_by_others and not self.is_urgent:
            return "somebody resumed the node while it was drained for the change"
        if needs_node and node.last and node.last.refusal:
            return node.last.refusal
        if needs_node and node.wait_ran_out:
            left = "; ".join(node.jobs) or "no drain"
            return f"after {self._patience(self.now.wait_seconds):g} s it still has {left}"
        if not (self.is_urgent or node.was_drained) and self.now.lasting_obstacles:
            return f"not drained, since no drain can clear this: {'; '.join(self.now.lasting_obstacles)}"
        return None

    def _patience(self, seconds: float) -> float:
        if self.state.restoring:
            return max(seconds, _WITHOUT_CUDA_SECONDS)
        return _WITHOUT_CUDA_SECONDS if self.is_urgent else seconds

    def _wait_for_users(self, obstacles: list[str]) -> Step | Event:
        now = self.now
        seconds: float = now.wait_seconds
        if now.has_scheduler or self.state.restoring:
            seconds = min(seconds, _WHILE_OUT_SECONDS)
        elif now.lasting_obstacles:
            seconds = 0
        if not self.is_urgent:
            self._step_back()
        return self._wait(Wait.USERS, self._patience(seconds), "; ".join(obstacles))

    # Accept, or restore

    def _accept(self) -> Step | Event | None:
        now, state = self.now, self.state
        if verdict.needs_restore(now, state):
            return Step(Act.SURVEY) if state.survey > Age.RECENT else RestoreBegan(self._restoring())
        if verdict.faults(now, state) or (state.has_begun and verdict.is_left_to_reboot(now, state)):
            return None
        if verdict.needs_test(now, state) and state.test is None:
            busy = now.planned_test.details(acceptance.BUSY)
            if busy and verdict.touched_gpus(state) and Wait.IDLE_GPUS not in state.gave_up:
                return self._wait(Wait.IDLE_GPUS, min(now.wait_seconds, _WHILE_OUT_SECONDS), "; ".join(busy))
            # A scheduler's job may own a GPU on which it has no process yet.
            jobs = [] if verdict.touched_gpus(state) else state.node.jobs
            return Step(Act.TEST, test=now.planned_test.beside(jobs))
        if now.proof_due and not (state.is_stopped or state.restoring or state.has_done(Act.PROVE)):
            return self._clear_the_way(Step(Act.PROVE), [])
        return None

    def _restoring(self) -> Restoring:
        now, state = self.now, self.state
        is_interrupted = now.driver_awaits_reboot and not (state.has_failed or state.has_done(Act.REBOOT))
        if state.has_failed:
            why = "; ".join(state.findings[-1].faults)
        elif is_interrupted:
            why = f"the reboot had to wait ({'; '.join(now.obstacles or state.node.jobs) or 'the rollout stopped'})"
        else:
            why = "; ".join(verdict.faults(now, state))
        driver = installed_version(now.host) if now.desired.manages(DRIVER) else now.baseline.driver
        return Restoring(why, is_interrupted, str(driver or "no driver"))

    # Hand back

    def _hand_back(self) -> Step:
        state = self.state
        if why := verdict.why_kept_out(self.now, state):
            is_due = state.node.is_ours and not state.has_done(Act.KEEP_OUT)
            return Step(Act.KEEP_OUT, text=why) if is_due else Step(Act.END)
        if state.node.is_ours and not state.has_done(Act.RESUME):
            return Step(Act.RESUME)
        if state.owes_hook and Act.AFTER_HOOK in self.now.hooks and not state.has_done(Act.AFTER_HOOK):
            return Step(Act.AFTER_HOOK)
        return Step(Act.END)


def _leave(now: Situation, state: HostState, context: Context) -> None:
    is_kept = state.has_begun and not state.restoring
    wanted = work.work_in(now.when_idle, HostState())
    context.batches.end(
        context.name,
        verdict.outcome(now, state),
        moved_driver=is_kept and bool(state.change and state.change.moves_driver),
        is_accepted=is_kept and verdict.touched_gpus(state) and not verdict.why_not_accepted(now, state),
        needs_driver=state.is_others or bool(wanted and wanted.moves_driver),
    )
