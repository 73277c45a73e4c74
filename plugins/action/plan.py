"""The first task of every role: survey, refuse what must not be done, and plan the rest."""

from typing import Any, ClassVar

from ..plugin_utils.run.roles import RoleAction
from ..plugin_utils.subjects.registry import ROLES, plan_for


class ActionModule(RoleAction):
    ARGUMENTS: ClassVar = {
        "role": {"type": "str", "required": True, "choices": ROLES},
        # The role has begun. Stopping it now could leave new packages without their hold.
        "again": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role = arguments["role"]
        desired, host = self.look(role)
        if not desired.manages(role):
            return {"tasks": None}
        if not arguments["again"]:
            self.require_clear_way(role, desired, host)
        plan = plan_for(role, desired, host)
        return {"tasks": None} if plan is None else {"tasks": f"{host.family}.yml", **plan}
