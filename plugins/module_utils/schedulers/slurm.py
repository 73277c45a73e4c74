"""Drains and resumes a Slurm node.

This code parses scontrol's text output, which is stable since Slurm 22.05. scontrol's JSON output is not stable between
Slurm releases.

Slurm records no failure for a node that is already in the state DRAIN. While a node has jobs, debuglab therefore sets
the node to FAIL, a state that lets running jobs finish and starts no new job. If Slurm or a health check drains a node
that is in the state FAIL, debuglab can see that in the node's state. debuglab sets an empty node to DRAIN, because its
own change and reboot would otherwise look like failures.
"""

from __future__ import annotations

import re
from dataclasses import replace

from . import slurm_power
from .scheduler import Node, Scheduler, SchedulerError, attempt, output

# Slurm stores no owner for a drain, so debuglab recognises its own drains by this prefix of the reason.
_REASON_PREFIX = "debuglab: "
_WAITING = f"{_REASON_PREFIX}waiting for jobs"
# The drain reason lists at most this many of the newest jobs, because their Prolog may still be running.
_MAX_NAMED_JOBS = 8
_FAILED = "Failed while debuglab waited for jobs: "
# Slurm does not overwrite debuglab's drain reason, so only Slurm's log has the exact cause of a failure.
_FAILURES = {
    "DRAIN": "Slurm drained the node, as it does when an Epilog or a health check fails. See slurmctld's log.",
    "DOWN": "Slurm set the node down, as it does when a node stops responding or reboots. See slurmctld's log.",
}
_SQUEUE = ("squeue", "--all", "--noheader")
_OUT_OF_SERVICE = {"DRAIN", "DOWN", "FAIL"}
_PROBLEMS = ("INVALID_REG", "NOT_RESPONDING")


def _scontrol(*arguments: str) -> str:
    return output("scontrol", *arguments)


def _failure(flags: set[str], reason: str) -> str | None:
    if reason.startswith(_FAILED):
        return reason.removeprefix(_FAILED)
    if reason.startswith(_WAITING):
        return next((text for flag, text in _FAILURES.items() if flag in flags), None)
    return None


def _job_ids(node: Node) -> list[str]:
    return re.findall(r"(?m)^Slurm job (\S+)", "\n".join(node.jobs))


def _failed_launch(node: Node) -> str | None:
    """Return a message if a job failed to launch on the drained node, or None.

    Slurm does not record a failed Prolog for a node that is out of service, but it does put the job on hold.
    """
    named = re.match(rf"{_WAITING} \((\S+)\)", node.reason)
    gone = set(named[1].split(",")) - set(_job_ids(node)) if named else None
    if not gone:
        return None
    # Ignore the exit code, because squeue fails for a job that Slurm no longer knows.
    listing = attempt(*_SQUEUE, "--jobs", ",".join(sorted(gone)), "--format", "%i %r").stdout
    held = re.search(r"(?m)^(\S+) launch fail", listing)
    return f"Job {held[1]} could not be launched, as when a Prolog fails. See slurmd's log." if held else None


def parse_node(name: str, shown: str, listing: str) -> Node:
    """Build a Node from the output of `scontrol show node` and `squeue`."""
    states = re.findall(r"(?m)^\s*State=(\S+)", shown)
    if len(states) != 1:
        raise SchedulerError(f"{name} is not the name of one Slurm node.")
    flags = set(states[0].split("+"))
    reason = "".join(re.findall(r"(?m)^\s*Reason=(.*?)(?: \[\S+@\S+\])?$", shown)[:1])
    jobs = [f"Slurm job {line}" for line in listing.splitlines()]
    if not jobs and flags & {"ALLOCATED", "MIXED", "COMPLETING"}:
        jobs = [f"a Slurm job that squeue does not list ({states[0]})"]
    drained_by = failure = None
    if flags & _OUT_OF_SERVICE:
        failure = _failure(flags, reason)
        drained_by = "us" if reason.startswith(_REASON_PREFIX) and not failure else "others"
    return Node(
        name,
        drained_by,
        reason,
        jobs,
        next((f"Slurm has it as {states[0]}" for flag in _PROBLEMS if flag in flags), None),
        "".join(re.findall(r"SlurmdStartTime=(\S+)", shown)),
        failure=failure,
    )


class Slurm(Scheduler):
    def find(self, names: list[str]) -> str:
        for name in names:
            if attempt("scontrol", "show", "node", name).returncode == 0:
                return name
        # If slurmctld does not answer, this command raises an error with the real cause.
        output("scontrol", "show", "partition")
        for name in names:
            if len(aliases := output("scontrol", "show", "aliases", name).split()) == 1:
                return aliases[0]
        raise SchedulerError(f"Slurm has no node {' or '.join(names)}. Set debuglab_scheduler_node.")

    def node(self) -> Node:
        # Also ask squeue, because a node with a suspended job looks idle. Ask squeue first, so that the node's state
        # includes the Epilog result of every job that squeue no longer lists.
        listing = output(*_SQUEUE, "--nodelist", self.name, "--sort=-S", "--format", "%i (%u, %T)")
        shown = output("scontrol", "show", "node", self.name)
        node = parse_node(self.name, shown, listing)
        if node.drained_by == "us" and (failure := _failed_launch(node)):
            node = replace(node, drained_by="others", failure=failure)
        return replace(node, refusal=slurm_power.refusal(self.name, shown, _scontrol))

    def _update(self, state: str, reason: str) -> None:
        output("scontrol", "update", f"nodename={self.name}", f"state={state}", f"reason={reason}")

    def drain(self, node: Node, reason: str) -> None:
        if node.jobs:
            newest = ",".join(_job_ids(node)[:_MAX_NAMED_JOBS])
            self._update("fail", f"{_WAITING} ({newest}): {reason}")
        else:
            self._update("drain", _REASON_PREFIX + reason)

    def has_drain(self, node: Node, reason: str) -> bool:
        return super().has_drain(node, reason) and node.reason.startswith(_WAITING) == bool(node.jobs)

    def resume(self) -> None:
        output("scontrol", "update", f"nodename={self.name}", "state=resume")

    def publish_failure(self, node: Node) -> None:
        self._update("drain", f"{_FAILED}{node.failure}")
