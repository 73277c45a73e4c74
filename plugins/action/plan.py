"""Collect the host's state (the survey), and return the changes that one role must make. See modules/plan.py."""

from typing import Any, ClassVar

from ..plugin_utils.run.roles import RoleAction
from ..plugin_utils.subjects.registry import ROLES, plan_for


class ActionModule(RoleAction):
    ARGUMENTS: ClassVar = {
        "role": {"type": "str", "required": True, "choices": ROLES},
        "again": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role = arguments["role"]
        desired, host = self.observe_for_role(role)
        if not arguments["again"] and (desired.manages(role) or not host.system.has_gpu_operator):
            self.require_not_blocked(role, desired, host)
        plan = plan_for(role, desired, host) if desired.manages(role) else None
        return {"system": None} if plan is None else {"system": host.family, **plan}
