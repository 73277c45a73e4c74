"""Once at the end: write the reports, and say which hosts fail the run."""

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.report.closing import failing_hosts, write_reports
from ..plugin_utils.report.store import Run
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    ARGUMENTS: ClassVar = {"run": {"type": "dict", "required": True}}
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        settings = arguments["run"]
        run = Run(Path(settings["path"]))
        try:
            report = write_reports(run, settings, self.task_vars["ansible_play_hosts_all"], final=True)
        except OSError as error:
            raise UserError(f"The reports can't be written to {run.reports}: {error.strerror}.") from error
        failing = failing_hosts(run, report)
        run.close(settings["keep"])
        verdicts = Counter(entry["verdict"] for entry in report["hosts"].values())
        summary = {"hosts": len(report["hosts"]), "verdicts": dict(verdicts), "failing": failing}
        return {"failing": failing, "summary": {**summary, "report": str(run.path / "report.json")}}
