"""Before a host is the first to get a driver: see that no other run is trying one on this peer of it.

The task is delegated to the peer. Each run writes its own claim first, so of two runs at least one sees the other.
"""

from contextlib import suppress
from typing import Any, ClassVar

from ansible.errors import AnsibleError

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.platform.linux.records import CLAIM
from ..plugin_utils.rollout.claim import Claim
from ..plugin_utils.run.claims import is_in_force
from ..plugin_utils.run.reporting import ReportingAction


class ActionModule(ReportingAction):
    ARGUMENTS: ClassVar = {**ReportingAction.ARGUMENTS, "peer": {"type": "str", "required": True}}

    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # A peer that can't be asked has its own turn, at which that is reported.
        with suppress(AnsibleError, UserError):
            claim = (
                Claim.parse(self.call("change_record", {})["found"], CLAIM)
                if self.family == "linux"
                else None
            )
            if claim and claim.owner != self.identity and claim.change.moves_driver and is_in_force(claim):
                with self.memory.batches() as batches:
                    batches.give_way(arguments["peer"])
        return {}
