"""After the run has first collected each host's state, list in order the hosts that need a change.

Hosts that need no change skip the rollout's tasks.
"""

from typing import Any

from ..plugin_utils.report.closing import write_reports
from ..plugin_utils.rollout.batches import batch_numbers
from ..plugin_utils.rollout.triage import first_batches
from ..plugin_utils.run.reporting import ReportingAction


class ActionModule(ReportingAction):
    NEEDS_CONNECTION = False

    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run, everyone = self.run_folder, self.task_vars["ansible_play_hosts_all"]
        batches = first_batches(
            {host: self.memory.state(host) for host in everyone}, self.settings["batches"]
        )
        self.memory.begin_batches(batches)
        order = list(batches.stages)
        if self.settings["purpose"] == "check":
            entries = {host: run.entry(host) for host in order}
            changing = [
                host for host in order if entries[host]["plan"]["roles"] or entries[host]["plan"]["reboot"]
            ]
            for host, number in batch_numbers(changing, batches.sizes).items():
                run.save_entry(host, {**entries[host], "plan": {**entries[host]["plan"], "batch": number}})
            order = [host for host in order if entries[host]["plan"]["roles"]]
        if order:
            # Write the reports now, so that no old report remains if every host becomes unreachable. In that case
            # Ansible exits at once.
            write_reports(run, self.settings, everyone, self.address)
        return {"hosts": order}
