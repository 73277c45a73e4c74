"""Run the rollout steps of one host, until a step needs other Ansible tasks. rollout/decide.py chooses each step.

This action performs each step that rollout/decide.py chooses, and reports the step's result as an event.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.finding import Finding
from ..plugin_utils.core.host import Unobserved
from ..plugin_utils.core.required import required
from ..plugin_utils.report.entry import entry_of, minimal_entry
from ..plugin_utils.report.store import CHANGE_IN_PROGRESS
from ..plugin_utils.rollout import acceptance, events
from ..plugin_utils.rollout.batches import ENDED
from ..plugin_utils.rollout.decide import Context, decide, decide_unreachable
from ..plugin_utils.rollout.ending import host_findings, report_keys, run_findings
from ..plugin_utils.rollout.events import Event
from ..plugin_utils.rollout.situation import Situation
from ..plugin_utils.rollout.steps import Act, Step
from ..plugin_utils.run.action import ModuleFailed
from ..plugin_utils.run.claims import journal_entry, surveyed, swap_claim
from ..plugin_utils.run.gpu_repair import GpuRepairAction
from ..plugin_utils.run.new_kernel import TRIAL_STATES, NewKernelAction
from ..plugin_utils.run.polling import pause_after
from ..plugin_utils.run.preparing import PreparingAction
from ..plugin_utils.run.reporting import Unreachable, has_failed
from ..plugin_utils.subjects.cuda import windows as windows_cuda
from ..plugin_utils.subjects.updates import windows, with_updates

Answer = dict[str, Any]
_FIRST_TURN_SECONDS = 30
_MAX_FAILURES = 3
_QUEUE_POLL_SECONDS = 0.2
_TASKS = {
    Act.ASK_PEERS: "peers.yml",
    Act.PROVE: "proof.yml",
    **dict.fromkeys((Act.DRAIN, Act.RESUME, Act.KEEP_OUT), "scheduler.yml"),
}


def _answer(act: Act, roles: Iterable[str] = (), **more: Any) -> Answer:
    """Return this action's task result.

    If the result's `goes_on` key is true, the playbook runs the task file round.yml, which calls this action again.
    """
    return {
        "act": str(act),
        "goes_on": act != Act.END,
        "roles": list(roles),
        "tasks": None,
        "hook": None,
        **more,
    }


class ActionModule(PreparingAction, NewKernelAction, GpuRepairAction):
    def act_in_run(self, arguments: dict[str, Any]) -> Answer:
        self._inventory, self._began = self.desired_in_run(), time.time()
        self._diff: list[dict[str, str]] = []
        self._has_changed = False
        with self.writing_reports():
            self.run_folder.mark(CHANGE_IN_PROGRESS, self.host_name)
        with self.memory.batches() as batches:
            batches.end_unreachable(set(batches.stages) - set(self.task_vars["ansible_play_hosts"]))
        self._state = self.memory.state(self.host_name)
        try:
            self._report(self._survey())
            while not (answer := self._take_step()):
                pass
        finally:
            self.memory.save(self.host_name, self._state)
        return {**answer, "changed": self._has_changed, "diff": self._diff}

    def _report(self, event: Event | None) -> None:
        self._state = events.apply(self._state, event) if event else self._state

    def _decide(self) -> Step:
        before = self._state
        with self.memory.batches() as batches:
            context = Context(
                self.host_name, self.identity, batches, time.time(), self.deadline(self._inventory)
            )
            if self._unreachable:
                self._state, step = decide_unreachable(
                    before, context, self._inventory["debuglab_reboot_timeout"]
                )
            else:
                self._state, step = decide(self._now, before, context)
        if step.wait and step.wait not in before.waiting_since:
            self.announce(f"waiting up to {step.seconds:g} s for: {step.text}")
        if self._state.restoring and not before.restoring:
            self.announce(f"the change will be rolled back: {self._state.restoring.why}")
        return step

    def _take_step(self) -> Answer | None:
        """Run one step. Return the task's result, or None if this task can continue with the host's next step."""
        name = "Choose the next step"
        try:
            step = self._decide()
            name = step.act.replace("_", " ").capitalize()
            result = self._handler_for(step)(step)
        except AnsibleConnectionFailure:
            self.announce("the connection was lost")
            self._report(events.ConnectionLost())
            result = self._survey()
        except (UserError, Unobserved) as error:
            if self._state.failures >= _MAX_FAILURES:
                raise
            self.announce(f"failed: {name}")
            result = events.Failed(self.failure_of(name, str(error)))
        if isinstance(result, dict):
            return result
        self._report(result)
        return None

    def _handler_for(self, step: Step) -> Callable[[Step], Event | Answer | None]:
        own: dict[Act, Callable[[Step], Event | Answer | None]] = {
            Act.SURVEY: lambda _: self._survey(),
            Act.QUEUE: self._queue,
            Act.WAIT: self._wait,
            Act.CLAIM: self._claim,
            Act.PREPARE: self._prepare,
            Act.STAGE_KERNEL: self._stage_kernel,
            Act.INSTALL: self._install,
            **dict.fromkeys(TRIAL_STATES, self._set_kernel_trial),
            Act.COUNT_REBOOT: lambda _: self.count_reboot(),
            Act.BUG_REPORT: lambda _: events.Noted(self.fetch_bug_report()),
            Act.REBOOT: self._reboot,
            Act.TEST: self._test,
            Act.UNDO: self._undo,
            Act.SET_MODES: self._set_modes,
            Act.END: self._end_unreachable if self._unreachable else self._end,
        }
        return own.get(step.act, self._hand_to_playbook)

    def _survey(self) -> Event | None:
        try:
            desired, host = self.observe_in_time(with_updates(self._inventory, self._state.updates))
        except Unreachable as unreachable:
            self._unreachable: Finding | None = unreachable.finding
            return events.ConnectionLost()
        self._unreachable = None
        self._report(surveyed(host, self.identity))
        self._now = Situation(desired, host, self.settings["selected"], self._state.change)
        return None

    def _queue(self, step: Step) -> Answer | None:
        # A running task can't see that another host has become unreachable. So end this task from time to time, and let
        # the playbook start a new task that has the current list of hosts.
        if time.time() - self._began > max(_FIRST_TURN_SECONDS, self._began - self.settings["began"]):
            return _answer(step.act)
        time.sleep(_QUEUE_POLL_SECONDS)
        return None

    def _wait(self, step: Step) -> Event | None:
        waited = time.time() - self._state.waiting_since[str(step.wait)]
        time.sleep(max(min(pause_after(waited), step.seconds - waited), 0))
        return self._survey()

    def _claim(self, step: Step) -> Event:
        desired, journal = self._now.desired, None
        if step.undo is not None:
            is_asked = desired["debuglab_rollback"]
            patience = desired["debuglab_reboot_timeout"] if is_asked and self._now.may_reboot else None
            journal = journal_entry(step.undo, is_asked, patience)
        try:
            return events.Claimed(
                swap_claim(self, self._state.claim_text, step.claim, journal=journal, is_new=step.is_new)
            )
        except ModuleFailed as error:
            return events.ClaimFailed(self.failure_of("Record the change on the host", str(error)))

    def _prepare(self, step: Step) -> Event:
        self.announce(f"preparing {', '.join(step.repairs)}")
        change = self._state.change
        has_journal = change.has_journal if change and change.has_begun else self._now.can_have_journal
        return self.prepare(self._now, step, has_journal and self._inventory["debuglab_rollback"])

    def _stage_kernel(self, step: Step) -> Event:
        self._has_changed = True
        outcome = self.stage_kernel(self._now, required(self._state.prepared))
        if isinstance(outcome, events.Failed):
            return outcome
        return self._survey() or events.KernelStaged(self._now.packages, needs_new_driver=outcome)

    def _set_kernel_trial(self, step: Step) -> None:
        self._has_changed = True
        self.set_kernel_trial(step)

    def _install(self, step: Step) -> Event:
        prepared = required(self._state.prepared)
        self.announce(f"changing {', '.join(step.repairs)}")
        self.keep_survey(self._now.desired, self._now.host)
        if self.family == "windows":
            listed, self._has_changed = required(self._state.updates), True
            result = self.update_windows(windows.request(listed, "installed"))
            self._report(events.UpdatesListed(windows.after_install(listed, result, self._now.boot)))
            return events.Installed()
        self.signing_key = prepared.signing_key
        due = {role: due for role, due in prepared.transactions.items() if role in step.repairs}
        result = self.install_packages(self._now.desired, self._now.host, due)
        self._has_changed |= result["changed"]
        self._diff += result["diff"]
        return events.Postponed() if result.get("locked") else events.Installed()

    def _reboot(self, step: Step) -> None:
        self.announce(f"rebooting, for {', '.join(dict.fromkeys(finding.id for finding in step.reboot_for))}")
        self._has_changed = True
        self.reboot(self._inventory["debuglab_reboot_timeout"])

    def _test(self, step: Step) -> Event:
        planned, results = required(step.test), {}
        if devices := planned.devices(acceptance.DUE):
            try:
                answers = self._run_kernels(devices)
                results = {
                    name: acceptance.Result(row["outcome"], row["detail"]) for name, row in answers.items()
                }
            except ModuleFailed as error:
                results = dict.fromkeys(devices, acceptance.Result(acceptance.FAILED, str(error)))
        test = planned.completed(results)
        self.announce(test.summary)
        return events.Tested(test)

    def _run_kernels(self, devices: list[str]) -> Any:
        desired, timeout = self._now.desired, self._now.desired["verify_proof_timeout"]
        if self.family == "windows":
            runs = self.call("win_prove", windows_cuda.commands(self._now.host, devices, timeout))["runs"]
            return windows_cuda.results(runs, devices, timeout)
        request = {"devices": devices, "user": desired["verify_user"], "timeout": timeout}
        return self.call("accept", request)["devices"]

    def _undo(self, step: Step) -> Event:
        self.announce("rolling back")
        self._has_changed = True
        if not self._state.logs:
            # Read the new driver's logs first, because removing its packages and rebooting deletes them.
            self._report(events.LogsRead(self.clean(self.call("driver_logs", {})["logs"])))
        return events.Undone(self._now.boot, tuple(self.call("change_undo", {})["failures"]))

    def _set_modes(self, step: Step) -> Event:
        failures = []
        for uuid, modes in step.modes.items():
            try:
                self.call(
                    "nvidia_gpu",
                    {"gpus": [uuid], "force": True, **modes},
                )
            except ModuleFailed as error:
                failures.append(str(error))
        # Until the rollback has run, the GPU modes are set through the new driver, which may be broken. Ignore
        # failures at that point, because the modes are set again after the rollback.
        is_final = self._state.restoring and self._state.restoring.undone_in_boot
        return events.Undone(None, tuple(failures) if is_final else ())

    def _hand_to_playbook(self, step: Step) -> Answer:
        if step.act == Act.REPAIR:
            self.keep_survey(self._now.desired, self._now.host)
            self.announce(
                f"{'setting up' if self._state.tried.transactions else 'changing'} {', '.join(step.repairs)}"
            )
            return _answer(step.act, step.roles)
        if step.act not in _TASKS:
            self.announce(f"running {step.act}")
            return _answer(step.act, hook=self._now.hooks[step.act])
        if step.act == Act.PROVE:
            self.announce("proving")
        with self.memory.batches() as batches:
            peers = [
                name
                for name, stage in batches.stages.items()
                if stage not in ENDED and name != self.host_name
            ]
        scheduler_host = self._state.scheduler and self._state.scheduler.host
        asked = peers if step.act == Act.ASK_PEERS else []
        return _answer(step.act, tasks=_TASKS[step.act], scheduler_host=scheduler_host, peers=asked)

    def _release(self, step: Step) -> list[Finding]:
        for __ in range(_MAX_FAILURES):
            try:
                swap_claim(self, self._state.claim_text, step.claim)
                return []
            except (ModuleFailed, AnsibleConnectionFailure) as error:
                failure = self.failure_of("Release the host", str(error))
        return [failure]

    def _end(self, step: Step) -> Answer:
        now, state = self._now, self._state
        findings = run_findings(now, state)
        if step.claim != state.claim and now.needs_claim:
            findings += self._release(step)
        entry = entry_of(now.desired, now.host, [*findings, *host_findings(now, state)])
        entry |= report_keys(now, state)
        self.keep_survey(now.desired, now.host)
        words = [entry["verdict"], *(finding.id for finding in findings)]
        self.announce("; ".join(words + [f"deferred for {'; '.join(now.obstacles)}"] * bool(now.obstacles)))
        return self._leave(entry, bool(findings) or has_failed(entry, now, self.settings))

    def _end_unreachable(self, step: Step) -> Answer:
        unreachable = required(self._unreachable)
        if self._state.has_begun:
            unreachable = replace(unreachable, found=f"in the middle of a change: {unreachable.found}")
        self.announce("unreachable")
        return self._leave(minimal_entry("unreachable", [*self._state.findings, unreachable]), True)

    def _leave(self, entry: dict[str, Any], is_failing: bool) -> Answer:
        with self.writing_reports():
            self.save(entry, is_failing)
            self.run_folder.mark(CHANGE_IN_PROGRESS, self.host_name, False)
        return _answer(Act.END)
