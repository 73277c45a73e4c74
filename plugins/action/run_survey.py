"""Collect and check one host's state, save its report entry, and record whether the rollout must change the host."""

from typing import Any

from ..plugin_utils.core.check import blocked
from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.finding import Finding
from ..plugin_utils.report.entry import entry_of, minimal_entry
from ..plugin_utils.report.store import SKIPPED, save_survey
from ..plugin_utils.rollout.ending import left_unfinished
from ..plugin_utils.rollout.events import Event, Stopped, UpdatesListed
from ..plugin_utils.rollout.forecast import forecast
from ..plugin_utils.rollout.situation import Situation
from ..plugin_utils.rollout.triage import first_survey_event
from ..plugin_utils.run.claims import surveyed
from ..plugin_utils.run.reporting import CHANGING, ReportingAction, Unreachable, has_failed
from ..plugin_utils.run.updates import UpdatingAction
from ..plugin_utils.subjects.run.checks import RECORDS, VARIABLES
from ..plugin_utils.subjects.scope import is_skipped
from ..plugin_utils.subjects.updates import with_updates

_NO_PLAN = {"roles": [], "reboot": False, "deferred": None, "can_restore": False}


class ActionModule(ReportingAction, UpdatingAction):
    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        findings, purpose = list(self.memory.state(self.host_name).findings), self.settings["purpose"]
        try:
            self._require_hosts_variable_in_effect(desired := self.desired_in_run())
            desired, host = self.observe_in_time(desired)
        except Unreachable as unreachable:
            return self._save_failure("unreachable", [*findings, unreachable.finding])
        except UserError as error:
            return self._save_failure(
                "blocked", [VARIABLES.complete(blocked("valid variables", self.clean(str(error))))]
            )
        if is_skipped(desired, host):
            self.run_folder.mark(SKIPPED, self.host_name)
            return {
                "skipped": True,
                "msg": "This host has no NVIDIA GPU, and the inventory requests no changes on it.",
            }
        save_survey(self.run_folder.reports, self.host_name, desired, host, self.rerun)
        selected = self.settings["selected"] if purpose in CHANGING else []
        if self.settings["is_patch"] and selected:
            which = desired["debuglab_patch"] if self.settings["updates_system"] else "none"
            updates = self.list_updates(desired, host, selected, which)
            self.memory.report(self.host_name, UpdatesListed(updates))
            desired = with_updates(desired, updates)
        try:
            seen: Event = (survey := surveyed(host, self.identity))
            claim = survey.claim
            if purpose == "audit" and claim and not survey.is_active:
                findings += left_unfinished(claim.change)
        except UserError as error:
            seen, claim = Stopped(RECORDS.complete(blocked("an undamaged change record", str(error)))), None
        now = Situation(desired, host, selected, claim.change if claim else None)
        if isinstance(seen, Stopped) and all(finding.id != RECORDS.id for finding in now.now.findings):
            findings.append(seen.finding)
        entry = entry_of(desired, host, [*findings, *now.now.findings])
        plan = {"plan": forecast(now)} if purpose == "check" else {}
        self.save(entry | plan, bool(findings) or has_failed(entry, now, self.settings))
        found = first_survey_event(now, self.host_name)
        if (selected and (found.due or claim)) or (found.scheduler and (selected or purpose == "audit")):
            self.memory.report(self.host_name, found, seen)
            return {"scheduler_host": found.scheduler.host} if found.scheduler else {}
        return {}

    def _require_hosts_variable_in_effect(self, desired: Desired) -> None:
        wanted = desired["debuglab_hosts"]
        if wanted and (wanted if isinstance(wanted, list) else [wanted]) != self.play_host_patterns:
            raise UserError(
                "debuglab_hosts has no effect in the inventory, because Ansible chooses a play's hosts first. "
                "Set it with `vars` on import_playbook, or with -e."
            )

    def _save_failure(self, verdict: str, findings: list[Finding]) -> dict[str, Any]:
        plan = {"plan": _NO_PLAN} if self.settings["purpose"] == "check" else {}
        self.save(minimal_entry(verdict, findings) | plan, True)
        return {}
