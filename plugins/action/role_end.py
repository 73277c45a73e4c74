"""Tell the calling playbook whether the host needs a reboot.

This action is the last task of a role that runs outside provision.yml.
"""

from typing import Any, ClassVar

from ..plugin_utils.core.check import effects_of
from ..plugin_utils.core.effects import Effect
from ..plugin_utils.core.finding import Status
from ..plugin_utils.run.roles import RoleAction
from ..plugin_utils.run.spelling import REBOOT_FACT
from ..plugin_utils.subjects.registry import ROLES, all_checks, judge

# This fact maps each role to the id of the boot during which the role last asked for a reboot.
_ASKED = "__debuglab_reboot_asked"


class ActionModule(RoleAction):
    ARGUMENTS: ClassVar = {"role": {"type": "str", "required": True, "choices": ROLES}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role = arguments["role"]
        desired, host = self.observe_for_role(role)
        own = {check.id for check in all_checks() if check.needs == role}
        due = {
            finding.id
            for finding in judge(desired, host).findings
            if finding.status is Status.PENDING
            or (
                self.is_check_mode
                and finding.status is Status.DRIFT
                and Effect.NEEDS_REBOOT in effects_of([finding])
            )
        } & own
        boot = host.system.boot_id
        asked = {**(self.variable(_ASKED) if _ASKED in self.task_vars else {}), role: boot if due else None}
        if due:
            self.say(f"{role} needs a reboot, for {', '.join(sorted(due))}; {REBOOT_FACT} is true")
        facts = {_ASKED: asked, REBOOT_FACT: boot in asked.values()}
        return {"reboot_required": bool(due), "ansible_facts": facts}
