"""Add the run's options and --limit to repair commands, so that the user can paste the commands unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.finding import Finding
from ..core.remedy import with_limit
from .entry import Entry


@dataclass(frozen=True)
class Rerun:
    """The command-line options that a later run needs to use the same inventory and variables as this run."""

    options: Sequence[str] = ()
    # Variables that the later run also needs, but whose values may be secret and so are not shown.
    withheld: Sequence[str] = ()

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
        return replace(finding, remedy=with_limit(command, host), command=command)

    def complete_commands(self, host: str, entry: Entry) -> None:
        for stored in entry["findings"]:
            if "command" in stored:
                completed = self.for_host(Finding.from_json(stored), host)
                del stored["command"]
                stored.update(completed.to_json())
