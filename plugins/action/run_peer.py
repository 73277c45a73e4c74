"""Before the first host gets a new driver, check that no other run is testing a driver on another host (the peer).

Ansible delegates this task to the other host (the peer) that a second run may be changing. Each run writes its claim
(its change record) to its own host before this check. If two runs start together, at least one run therefore finds the
other run's change record.
"""

from contextlib import suppress
from typing import Any, ClassVar

from ansible.errors import AnsibleError

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.platform.linux.records import CLAIM
from ..plugin_utils.rollout.claim import Claim
from ..plugin_utils.run.claims import is_active
from ..plugin_utils.run.reporting import ReportingAction


class ActionModule(ReportingAction):
    ARGUMENTS: ClassVar = {**ReportingAction.ARGUMENTS, "peer": {"type": "str", "required": True}}

    def act_in_run(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Ignore a peer that does not answer. The error is reported later, when the rollout reaches that host.
        with suppress(AnsibleError, UserError):
            claim = (
                Claim.parse(self.call("change_record", {})["found"], CLAIM)
                if self.family == "linux"
                else None
            )
            if claim and claim.owner != self.identity and claim.change.moves_driver and is_active(claim):
                with self.memory.batches() as batches:
                    batches.yield_to_other_run(arguments["peer"])
        return {}
