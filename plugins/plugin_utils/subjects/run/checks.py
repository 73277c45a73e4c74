"""Findings about a run itself."""

from ...core.check import EVERYTHING, REBOOT, REGISTERED, Findings, blocked, check, declare, guard
from ...core.desired import Desired
from ...core.finding import Kind
from ...core.host import Host
from ...core.remedy import playbook
from ...platform.linux import records
from ...platform.linux.found_files import Files

VARIABLES = declare(
    "inventory.variables",
    kind=Kind.INVENTORY,
    why="A misspelt or misread variable would be ignored, and the host built wrongly. Nothing was changed.",
    remedy="Correct the inventory. `ansible-doc -t role -l debuglab.cuda` lists the roles, "
    "and `ansible-doc -t role debuglab.cuda.ROLE` describes the variables of a role.",
)
REACHABLE = declare(
    "host.reachable",
    kind=Kind.FAILED,
    why="Nothing is known of a host that can't be surveyed.",
    remedy="Check that it is up, and that Ansible's ping module (win_ping for Windows) reaches it.",
)
FAILED = declare(
    "run.failed",
    kind=Kind.FAILED,
    why="A step failed or was refused, and those after it did not run.",
    remedy="Remove the cause and run again: a run finishes what an earlier one began.",
)
HALTED = declare(
    "run.halted",
    kind=Kind.HALTED,
    why="A rollout ends at its first failure, so that one fault is not given to every host.",
    remedy="Fix that host, or leave it out with --limit, and run again.",
)
WORSE = declare(
    "run.worse",
    kind=Kind.FAILED,
    why="The host was not accepted after its change. The rollout stops, and the host is not handed back.",
    remedy="Fix the host and run again. To accept the host as it is, delete /var/lib/debuglab/change.json on it. "
    r"On Windows, delete the registry value `change` under HKLM\SOFTWARE\debuglab.",
)
ROLLED_BACK = declare(
    "run.rolled_back",
    kind=Kind.FAILED,
    why="The host worked before its change. The change failed or could not be finished, and so it was undone.",
    remedy="Remove the cause and run again. For a driver, read the logs under `rollback` in report.json.",
)
CLAIMED = declare(
    "run.claimed",
    kind=Kind.BUSY,
    why="Another run is changing this host. Two at once would reboot it in the middle of each other's changes.",
    remedy="Run again when that run has ended, or wait for it with debuglab_wait.",
)
SCHEDULER = declare(
    "scheduler.drained",
    kind=Kind.BUSY,
    why="A node's driver or GPUs are changed only while its scheduler has drained it and its last job has ended.",
    remedy="Run again, with a longer debuglab_wait if jobs were in the way.",
)
LEFT_OUT = declare(
    "scheduler.in_service",
    kind=Kind.OUT_OF_SERVICE,
    why="A run drained this node and did not resume it: it was interrupted, or the node was not fit for jobs.",
    remedy=playbook("provision.yml"),
)


@check(
    "host.records",
    stops=(EVERYTHING,),
    why="These records say what debuglab changed, and how to undo it. Without them a change could not be undone.",
    remedy="Repair the record, or restore it from a backup. If you delete it, debuglab forgets what it recorded.",
)
def host_records(desired: Desired, host: Host) -> Findings:
    if host.family == "linux" and Files.PROBE in host.survey:
        yield from (blocked("whole records of debuglab's changes", fault) for fault in records.damage(host))


# The rollout reads a claim more closely, on Windows too.
RECORDS = next(check for check in REGISTERED if check.id == "host.records")


@guard(
    "inventory.other_role",
    kind=Kind.INVENTORY,
    stops=("nvidia_driver", "gpu_mode", REBOOT),
    why="The inventory asks for a driver in the words of NVIDIA's role, and a change could go against them.",
    remedy="Also set the matching debuglab variable: `ansible-doc -t role debuglab.cuda.nvidia_driver` lists them. "
    "Or list the variables of NVIDIA's role in debuglab_foreign_variables.",
)
def other_role(desired: Desired, host: Host) -> Findings:
    if desired.unread:
        yield blocked("variables that debuglab reads", desired.unread)
