"""Slurm, through scontrol's text, which unlike its JSON is the same from 22.05 on.

Slurm records no failure for a node that is in the state DRAIN already. So while a node has jobs we use the
state FAIL, which also lets them finish and starts no new one. If Slurm or a health check then drains the node,
the state shows it. An empty node is set to DRAIN, since our own change and reboot would look like failures.
"""

from __future__ import annotations

import re
from dataclasses import replace

from . import slurm_power
from .scheduler import Node, Scheduler, SchedulerError, attempt, output

# A drain has no owner, so ours are known by their reason.
_OURS = "debuglab: "
_WAITING = f"{_OURS}waiting for jobs"
# Our reason names the newest jobs, whose Prolog may still be running.
_MAX_NAMED_JOBS = 8
_FAILED = "Failed while debuglab waited for jobs: "
# Slurm keeps our reason, so only its log has the exact cause.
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
    """Slurm ignores a failed Prolog on a node that is out of service, but it holds the job."""
    named = re.match(rf"{_WAITING} \((\S+)\)", node.reason)
    gone = set(named[1].split(",")) - set(_job_ids(node)) if named else None
    if not gone:
        return None
    # squeue fails for a job that Slurm has forgotten.
    listing = attempt(*_SQUEUE, "--jobs", ",".join(sorted(gone)), "--format", "%i %r").stdout
    held = re.search(r"(?m)^(\S+) launch fail", listing)
    return f"Job {held[1]} could not be launched, as when a Prolog fails. See slurmd's log." if held else None


def parse_node(name: str, shown: str, listing: str) -> Node:
    """From the output of `scontrol show node` and of `squeue`."""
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
        drained_by = "us" if reason.startswith(_OURS) and not failure else "others"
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
        # Fails with the cause if it is the controller that does not answer.
        output("scontrol", "show", "partition")
        for name in names:
            if len(aliases := output("scontrol", "show", "aliases", name).split()) == 1:
                return aliases[0]
        raise SchedulerError(f"Slurm has no node {' or '.join(names)}. Set debuglab_scheduler_node.")

    def node(self) -> Node:
        # A node with a suspended job looks idle, so squeue is asked too. It is asked first, so that the state
        # includes the Epilog of every job that it no longer lists.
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
            self._update("drain", _OURS + reason)

    def has_drain(self, node: Node, reason: str) -> bool:
        return super().has_drain(node, reason) and node.reason.startswith(_WAITING) == bool(node.jobs)

    def resume(self) -> None:
        output("scontrol", "update", f"nodename={self.name}", "state=resume")

    def publish_failure(self, node: Node) -> None:
        self._update("drain", f"{_FAILED}{node.failure}")
