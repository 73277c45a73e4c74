"""What the actions inside a role share, whether provision.yml calls the role or somebody's own playbook does."""

from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..core.desired import Desired
from ..core.host import Host
from ..rollout.claim import claim_on
from ..rollout.situation import during, under_tags
from ..rollout.state import HostState
from ..subjects.registry import judge
from .action import Action, Deferred
from .claims import is_in_force
from .memory import Memory


class RoleAction(Action):
    @property
    def is_in_rollout(self) -> bool:
        """`__debuglab_role` is defined only while provision.yml runs this role."""
        return "__debuglab_role" in self.task_vars

    @property
    def state(self) -> HostState:
        return (
            Memory.of(self.variable("__debuglab_run")).state(self.host_name)
            if self.is_in_rollout
            else HostState()
        )

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            return super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            if not self.is_in_rollout:
                raise
            # As a failure it ends the round, and the rollout then waits for the host.
            return {"failed": True, "msg": self.clean(error.message), "connection_lost": True}

    def look(self, role: str) -> tuple[Desired, Host]:
        if not self.is_in_rollout:
            return self.observe(self.desired(managing=role))
        desired, host = self.observe(self.desired(), keep=role)
        return during(
            under_tags(desired, self.variable("__debuglab_run")["selected"]), self.state.change
        ), host

    def require_clear_way(self, role: str, desired: Desired, host: Host) -> None:
        obstacles = judge(desired, host, [role]).obstacles.get(role, [])
        reasons = [f"{finding.id}: {finding.found}. {finding.why} {finding.remedy}" for finding in obstacles]
        claim = None if self.is_in_rollout or self.is_check_mode else claim_on(host)
        if claim and is_in_force(claim):
            reasons.append(f"run.claimed: {claim.holder}.")
        if reasons:
            raise Deferred(role, f"{role} changed nothing. {' '.join(reasons)}")
