"""Write the reports at the end of a run, and return the hosts that make the run fail."""

from collections import Counter
from typing import Any

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.report.closing import failing_hosts, write_reports
from ..plugin_utils.run.reporting import ReportingAction


class ActionModule(ReportingAction):
    NEEDS_CONNECTION = False

    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run, settings, hosts = self.run_folder, self.settings, self.task_vars["ansible_play_hosts_all"]
        try:
            report = write_reports(run, settings, hosts, self.address, final=True)
        except OSError as error:
            raise UserError(f"The reports can't be written to {run.reports}: {error.strerror}.") from error
        failing = failing_hosts(run, report)
        run.close(settings["keep"])
        verdicts = Counter(entry["verdict"] for entry in report["hosts"].values())
        summary = {"hosts": len(report["hosts"]), "verdicts": dict(verdicts), "failing": failing}
        return {"failing": failing, "summary": {**summary, "report": str(run.path / "report.json")}}
