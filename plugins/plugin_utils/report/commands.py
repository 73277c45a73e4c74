"""Repair commands that can be pasted as they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.finding import Finding
from ..core.remedy import aimed_at
from .entry import Entry


@dataclass(frozen=True)
class Rerun:
    """What another run needs in order to want the same of the same hosts as this one."""

    options: Sequence[str] = ()
    withheld: Sequence[str] = ()  # the variables that it needs too, and whose values can't be shown

    def for_host(self, finding: Finding, host: str) -> Finding:
        if not finding.command:
            return finding
        program, playbook, *arguments = finding.command
        if playbook == "provision.yml" and not Path(playbook).exists():
            playbook = "debuglab.cuda.provision"
        if self.withheld:
            remedy = (
                f"No command can be given, because this run set {', '.join(self.withheld)}, which may be secret. "
                f"Run {' '.join([playbook, *arguments])} for this host, with all the variables that this run had."
            )
            return replace(finding, remedy=remedy, command=())
        command = (program, playbook, *arguments, *self.options)
        return replace(finding, remedy=aimed_at(command, host), command=command)

    def aim_commands(self, host: str, entry: Entry) -> None:
        for stored in entry["findings"]:
            if "command" in stored:
                aimed = self.for_host(Finding.from_json(stored), host)
                del stored["command"]
                stored.update(aimed.to_json())
