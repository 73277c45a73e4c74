"""Survey the host, run the checks, and return the findings. See modules/verify.py."""

from typing import Any, ClassVar

from ..plugin_utils.report.entry import entry_of, open_findings
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.proof.validity import proof_is_due
from ..plugin_utils.subjects.registry import judge


class ActionModule(Action):
    ARGUMENTS: ClassVar = {"fail_on_findings": {"type": "bool", "default": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired, host = self.observe(self.desired())
        entry = entry_of(desired, host, judge(desired, host).findings)
        result = {key: entry[key] for key in ("verdict", "findings", "driver", "toolkit", "gpus")}
        result["proof_due"] = proof_is_due(desired, host)
        if arguments["fail_on_findings"] and (problems := open_findings(entry)):
            result.update(failed=True, msg="; ".join(f"{f['id']}: {f['found']}" for f in problems))
        return result
