#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: scheduler_node
short_description: Drain or resume a Slurm or Kubernetes node, and leave other people's drains alone
description:
  - Runs C(scontrol) and C(squeue), or C(kubectl), on the host of the task. It does not wait for jobs, and ends none.
  - On Kubernetes it evicts the pods that a ReplicaSet or StatefulSet will start elsewhere, within their disruption
    budgets, once no other pod keeps the node.
  - A Slurm node is in the state C(FAIL) while it has jobs, so that Slurm still records a failure. A call that finds
    it empty sets it to C(DRAIN). Do not reboot it before that.
author: The debuglab authors (!UNKNOWN)
options:
  scheduler:
    description: Which scheduler has the node.
    type: str
    choices: [slurm, kubernetes]
    required: true
  names:
    description: Names that the node may have. The first that the scheduler knows is used.
    type: list
    elements: str
    required: true
  state:
    description:
      - V(drained) takes a node that is in service out of it. V(drained_if_empty) does so only if it has no job.
      - Neither drains a node that has a C(refusal).
      - V(kept_drained) is like V(drained), but leaves a node that is in service alone.
      - V(resumed) hands a node back if this module drained it.
      - Unset, the node is only looked at.
    type: str
    choices: [drained, drained_if_empty, kept_drained, resumed]
  reason:
    description: What the scheduler shows for the drain.
    type: str
    default: maintenance
  path:
    description: A folder that is searched first for the scheduler's programs.
    type: path
  evict_local_data:
    description: Also evict pods that have an C(emptyDir). The data in it is lost.
    type: bool
    default: false
  not_work:
    description:
      - Pods that neither keep the node nor are evicted, as C(name) or C(namespace/name). V(*) stands for any text.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: Says whether it would drain or resume the node.
    support: full
  diff_mode:
    description: Has no diff.
    support: none
"""

EXAMPLES = r"""
- name: Drain the node, and wait for its jobs
  debuglab.cuda.scheduler_node:
    scheduler: slurm
    names: ["{{ inventory_hostname_short }}"]
    state: drained
  register: drain
  until: not drain.node.jobs
  retries: 60
  delay: 60
"""

RETURN = r"""
node:
  description:
    - The node afterwards. C(drained_by) is V(us), V(others), or null for a node in service.
    - C(problem) says why the node could not run a job, were it in service.
    - C(refusal) says why the node must not be drained, or why a drain could not empty it.
    - C(failure) says what Slurm recorded while the node's jobs were waited for. Such a node is drained by V(others),
      and a call with any O(state) writes the failure into its reason.
  returned: success
  type: dict
  sample:
    name: n01
    drained_by: us
    reason: "debuglab: maintenance"
    jobs: ["Slurm job 7 (alice, RUNNING)"]
    problem: null
    refusal: null
    failure: null
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.schedulers.kubernetes import Kubernetes
from ..module_utils.schedulers.scheduler import Conflict, Node, Scheduler, SchedulerError
from ..module_utils.schedulers.slurm import Slurm

_MAX_STEPS = 8


def _next_step(scheduler: Scheduler, node: Node, state: str, reason: str) -> Callable[[], None] | None:
    if scheduler.hides_failure(node):
        return lambda: scheduler.publish_failure(node)
    if state == "resumed":
        return scheduler.resume if node.drained_by == "us" else None
    if node.drained_by:
        is_due = node.drained_by == "us" and not scheduler.has_drain(node, reason)
    else:
        is_due = not node.refusal and (state == "drained" or (state == "drained_if_empty" and not node.jobs))
    return (lambda: scheduler.drain(node, reason)) if is_due else None


def _run(scheduler: Scheduler, state: str | None, reason: str, check_mode: bool) -> tuple[bool, Node]:
    node = scheduler.node()
    if state is None:
        return False, node
    if check_mode:
        return _next_step(scheduler, node, state, reason) is not None, node
    changed, evicts = False, state in ("drained", "kept_drained")
    # The node is read again after each step, since a job may have started or ended just before it.
    for __ in range(_MAX_STEPS):
        if step := _next_step(scheduler, node, state, reason):
            # A kubelet's report of its status is enough for a conflict.
            with contextlib.suppress(Conflict):
                step()
                changed = True
                # If somebody resumes the node now, it is not drained again.
                state = state if state == "resumed" else "kept_drained"
        elif evicts and node.drained_by and node.jobs:
            scheduler.evict()
            evicts = False
        else:
            return changed, node
        node = scheduler.node()
    raise SchedulerError(f"Something else keeps changing the node {node.name}. Try again.")


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "scheduler": {"type": "str", "required": True, "choices": ["slurm", "kubernetes"]},
            "names": {"type": "list", "elements": "str", "required": True},
            "state": {"type": "str", "choices": ["drained", "drained_if_empty", "kept_drained", "resumed"]},
            "reason": {"type": "str", "default": "maintenance"},
            "path": {"type": "path"},
            "evict_local_data": {"type": "bool", "default": False},
            "not_work": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    options = module.params
    if options["path"]:
        os.environ["PATH"] = os.pathsep.join([options["path"], os.environ.get("PATH", os.defpath)])
    try:
        scheduler = (
            Slurm(options["names"])
            if options["scheduler"] == "slurm"
            else Kubernetes(options["names"], options["evict_local_data"], options["not_work"])
        )
        changed, node = _run(
            scheduler, options["state"], " ".join(options["reason"].split()), module.check_mode
        )
    except SchedulerError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=changed, node=asdict(node))


if __name__ == "__main__":
    main()
