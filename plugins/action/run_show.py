"""Print the result table at the end of a run. Ansible's debug module is not used, because it would quote the text."""

from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.report.store import Run
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    ARGUMENTS: ClassVar = {"run": {"type": "dict", "required": True}}
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run = Run(Path(arguments["run"]["path"]))
        table = (run.path / "report.txt").read_text(encoding="utf-8")
        self.show(f"\n{table}\nReports: {run.reports}/report.html and report.json\n")
        return {}
