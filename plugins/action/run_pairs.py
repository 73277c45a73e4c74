"""Test the connection from a debugging client to each of its targets, and add the findings to the client's report."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.core.check import blocked
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.finding import Finding
from ..plugin_utils.report.entry import open_findings, update_verdict
from ..plugin_utils.report.store import FAILING, Run, load_survey
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.pair.checks import PORT
from ..plugin_utils.subjects.pair.pairs import Pair, PairHost
from ..plugin_utils.subjects.run.checks import VARIABLES


class ActionModule(Action):
    ARGUMENTS: ClassVar = {"run": {"type": "dict", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run = Run(Path(arguments["run"]["path"]))
        entry = run.entries().get(self.host_name)
        if not entry or self.host_name in run.marked(FAILING):
            return {
                "skipped": True,
                "msg": "This client is skipped, because debuglab could not collect data from it.",
            }
        client = PairHost(self.host_name, *load_survey(run.reports, self.host_name))
        entry["findings"] += [finding.to_json() for finding in self._findings(client, run.reports)]
        update_verdict(entry)
        run.save_entry(self.host_name, entry)
        if any(finding["id"].startswith(("pair.", VARIABLES.id)) for finding in open_findings(entry)):
            run.mark(FAILING, self.host_name)
        return {}

    def _findings(self, client: PairHost, reports: Path) -> Iterator[Finding]:
        groups, names = self.task_vars["groups"], []
        for name in client.desired["debuglab_targets"]:
            if name not in groups and name not in groups["all"]:
                found = f"debuglab_targets names {name}, which is no host or group of the inventory"
                yield VARIABLES.complete(blocked("valid variables", found))
            else:
                names += groups.get(name, [name])
        for name in dict.fromkeys(map(str, names)):
            if name == client.name and len(set(names)) > 1:
                # A group of targets may include the client itself; do not test the client against itself.
                continue
            try:
                pair = Pair(client, PairHost(name, *load_survey(reports, name)))
                yield from pair.findings(self.call(*pair.request())["seen"])
            except UserError as error:
                remedy = "Run the playbook again when Ansible can reach both the client and the target."
                yield PORT.complete(blocked("a target that can be tested", f"{name}: {error}", remedy))
