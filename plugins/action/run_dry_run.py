"""For --check: prepare a host's change as a real run would, less what that would write."""

from typing import Any

from ..plugin_utils.rollout.events import Failed, WasPrepared
from ..plugin_utils.rollout.situation import Situation
from ..plugin_utils.rollout.state import HostState
from ..plugin_utils.rollout.work import work_in
from ..plugin_utils.run.preparing import PreparingAction
from ..plugin_utils.run.reporting import Unreachable


class ActionModule(PreparingAction):
    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """`roles` are those that could run now. They follow in check mode, to name their files."""
        try:
            now = Situation(*self.look(self.desired_in_run()), self.settings["selected"], None)
        except Unreachable as silence:
            self.add_finding(silence.finding)
            return {"roles": []}
        entry = self.run_folder.entry(self.host_name)
        step = work_in(now.when_idle, HostState())
        outcome: Failed | WasPrepared
        if step and step.touches_gpus and (refusal := now.refusal):
            outcome = Failed(refusal)
        else:
            outcome = self.prepare(now, now.when_idle.repairs, entry["plan"]["can_restore"])
        self.memory.report(self.host_name, outcome)
        if isinstance(outcome, Failed):
            entry["plan"]["refused"] = True
            entry["plan"]["can_restore"] &= not self.has_no_way_back
            self.run_folder.save_entry(self.host_name, entry)
            self.add_finding(outcome.finding)
            return {"roles": []}
        due = {role: step for role, step in outcome.prepared.transactions.items() if role in now.now.repairs}
        shown = self.install_packages(now.desired, now.host, due) if due else {}
        return {"roles": list(now.now.repairs), "changed": bool(due), "diff": shown.get("diff", [])}
