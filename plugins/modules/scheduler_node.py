#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: scheduler_node
short_description: Drain or resume a Slurm or Kubernetes node, and leave other people's drains alone
description:
  - The module runs C(scontrol) and C(squeue), or C(kubectl), on the host on which the task runs. It does not wait for
    jobs, and it never kills a job.
  - On Kubernetes, the module evicts the pods that a ReplicaSet or StatefulSet will restart on another node, and
    respects their disruption budgets. It evicts them only after all other work has left the node.
  - While a Slurm node has jobs, the module sets it to the state C(FAIL), so that Slurm still records node failures.
    When a later call finds the node empty, that call sets the state C(DRAIN). Do not reboot the node before it is in
    the state C(DRAIN).
author: The debuglab authors (!UNKNOWN)
options:
  scheduler:
    description: The scheduler that manages the node.
    type: str
    choices: [slurm, kubernetes]
    required: true
  names:
    description: The possible names of the node. The module uses the first name that the scheduler knows.
    type: list
    elements: str
    required: true
  state:
    description:
      - V(drained) takes the node out of service. V(drained_if_empty) takes the node out of service only if it has no
        job.
      - The module does not drain a node for which it returns a C(refusal), that is, a reason against draining.
      - V(kept_drained) continues an existing drain like V(drained), but does not drain a node that is in service.
      - V(resumed) returns the node to service, but only if this module drained it.
      - If this option is not set, the module only reads the node's state.
    type: str
    choices: [drained, drained_if_empty, kept_drained, resumed]
  reason:
    description: The reason that the scheduler shows for the drain.
    type: str
    default: maintenance
  path:
    description: A folder that is searched first for the scheduler's programs.
    type: path
  evict_local_data:
    description: Also evict pods that have an C(emptyDir) volume. The data in that volume is lost.
    type: bool
    default: false
  not_work:
    description:
      - Pods to ignore, each as C(name) or C(namespace/name). The module does not count these pods as jobs, and does
        not evict them. V(*) matches any text.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: The module reports whether it would drain or resume the node.
    support: full
  diff_mode:
    description: The module returns no diff.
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
    - The state of the node after the call. C(drained_by) is V(us) for debuglab, V(others) for anyone else, or null if
      the node is in service.
    - C(problem) says why the node could not run a job even if it were in service.
    - C(refusal) says why the node must not be drained, or why a drain could not empty it.
    - C(failure) describes a node failure that Slurm recorded while debuglab waited for the node's jobs. For such a
      node, C(drained_by) is V(others). A call with any O(state) writes the failure into the node's drain reason.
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
        is_needed = node.drained_by == "us" and not scheduler.has_drain(node, reason)
    else:
        is_needed = not node.refusal and (
            state == "drained" or (state == "drained_if_empty" and not node.jobs)
        )
    return (lambda: scheduler.drain(node, reason)) if is_needed else None


def _run(scheduler: Scheduler, state: str | None, reason: str, check_mode: bool) -> tuple[bool, Node]:
    node = scheduler.node()
    if state is None:
        return False, node
    if check_mode:
        return _next_step(scheduler, node, state, reason) is not None, node
    changed, evicts = False, state in ("drained", "kept_drained")
    # Read the node again after each step, because a job may have started or ended just before the step.
    for __ in range(_MAX_STEPS):
        if step := _next_step(scheduler, node, state, reason):
            # Retry after a conflict. Even a routine status update from the kubelet can cause one.
            with contextlib.suppress(Conflict):
                step()
                changed = True
                # If someone resumes the node from now on, do not drain it again.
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
