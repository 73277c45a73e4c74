"""Survey and judge one host, save its entry, and for provision note whether it has a part in the rollout."""

from typing import Any

from ..plugin_utils.core.check import blocked
from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.finding import Finding
from ..plugin_utils.core.host import Host
from ..plugin_utils.report.entry import bare_entry, entry_of
from ..plugin_utils.report.store import DUE, save_survey
from ..plugin_utils.run.claim import claim_text
from ..plugin_utils.run.forecast import forecast
from ..plugin_utils.run.reporting import CHANGING, ReportingAction, Unreachable, has_failed
from ..plugin_utils.run.rollout import first_work
from ..plugin_utils.run.schedulers import scheduler_of
from ..plugin_utils.run.situation import situation_of
from ..plugin_utils.subjects.registry import judge
from ..plugin_utils.subjects.run.checks import VARIABLES


class ActionModule(ReportingAction):
    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        findings = [Finding.from_json(finding) for finding in self.memory.read_progress().findings]
        plan = (
            {"plan": {"roles": [], "reboot": False, "deferred": None}}
            if self.settings["purpose"] == "check"
            else {}
        )
        if self.settings["purpose"] in CHANGING:
            self.pack_ahead("package_offers")
        try:
            desired, host = self.look(self.desired_in_run())
        except Unreachable as silence:
            self.save(bare_entry("unreachable", [*findings, silence.finding]) | plan, True)
            return {}
        except UserError as error:
            refusal = VARIABLES.complete(blocked("valid variables", str(error)))
            self.save(bare_entry("blocked", [refusal]) | plan, True)
            return {}
        save_survey(self.memory.run.reports, self.host_name, desired, host)
        if self.settings["purpose"] in CHANGING:
            return self._prepare(desired, host)
        judgement = judge(desired, host)
        entry = entry_of(desired, host, [*findings, *judgement.findings])
        self.save(entry, bool(findings) or has_failed(entry, judgement, self.settings))
        return {}

    def _prepare(self, desired: Desired, host: Host) -> dict[str, Any]:
        selected, is_check = self.settings["selected"], self.settings["purpose"] == "check"
        now = situation_of(desired, host, selected, None)
        entry = entry_of(desired, host, now.now.findings)
        self.save(
            entry | ({"plan": forecast(desired, now)} if is_check else {}),
            has_failed(entry, now.now, self.settings),
        )
        work, is_unfinished = first_work(now), bool(selected and claim_text(host))
        if work or is_unfinished:
            note = {
                "is_unfinished": is_unfinished,
                "disturbs": bool(work and work.disturbs),
                "is_busy": bool(now.obstacles),
                "roles_now": list(now.now.repairs),
            }
            self.memory.run.save_note(DUE, self.host_name, note)
            self.memory.hand_on(host, "rollout")
        scheduler = scheduler_of(desired, host, self.host_name) if selected else None
        if scheduler:
            self.memory.run.save_note("scheduler", self.host_name, scheduler)
        return {"scheduler_host": scheduler["host"]} if scheduler else {}
