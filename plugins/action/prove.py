"""Collect the host's state, choose the tools and the idle GPUs, and run the `prove` module (see modules/prove.py)."""

from typing import Any, ClassVar

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.host import Host
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.access import profiling_group
from ..plugin_utils.subjects.containers import proof_container
from ..plugin_utils.subjects.proof import with_cause
from ..plugin_utils.subjects.proof.validity import (
    PROOFS,
    basis_of,
    missing_tool,
    reason_to_skip,
    working_tools,
)
from ..plugin_utils.subjects.proof.windows import Proof, record_of
from ..plugin_utils.subjects.proof.windows_project import project_build


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "tools": {"type": "dict"},
        "gpus": {"type": "list", "elements": "str"},
        "user": {"type": "str"},
        "group": {"type": "str"},
        "timeout": {"type": "float"},
        "nvcc_flags": {"type": "list", "elements": "str"},
        "architecture": {"type": "str"},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.is_check_mode:
            return {
                "skipped": True,
                "msg": "A proof (a debugger test) runs programs on the GPU, so it is skipped in check mode.",
            }
        desired = self.desired()
        host = self.survey(desired)
        tools = {**working_tools(desired, host), **(arguments["tools"] or {})}
        if tool := missing_tool(tools, host.family):
            raise UserError(f"Nothing can be proven: there is no working {tool}. Run provision.yml first.")
        gpus = {gpu.uuid or "": gpu for gpu in host.gpus}
        asked = arguments["gpus"] or list(gpus)
        if unknown_gpus := [uuid for uuid in asked if uuid not in gpus]:
            raise UserError(f"This host has no GPU {unknown_gpus[0]}. It has: {', '.join(gpus) or 'none'}.")
        skipped = {u: reason for u in asked if (reason := reason_to_skip(desired, host, gpus[u]))}
        idle = [uuid for uuid in asked if uuid not in skipped]
        if gpus and not idle and host.family == "linux":
            return {"proven": False, "gpus": {}, "passed_over": skipped}
        request = {
            **arguments,
            "tools": tools,
            "gpus": idle,
            "user": arguments["user"] or desired["verify_user"],
            "group": arguments["group"] or profiling_group(desired),
            "container": proof_container(desired),
            "timeout": arguments["timeout"] or desired["verify_proof_timeout"],
            "basis": None if arguments["tools"] or arguments["group"] else basis_of(desired, host),
        }
        result = (
            self._on_windows(desired, host, request)
            if host.family == "windows"
            else self.call("prove", request)
        )
        skipped |= {uuid: "a job started on it" for uuid, results in result["gpus"].items() if not results}
        return {**_summary(result, host.family), "passed_over": skipped}

    def _on_windows(self, desired: Desired, host: Host, request: dict[str, Any]) -> dict[str, Any]:
        """Run the proof (the debugger test) on Windows.

        The controller chooses the commands and checks their output, and the host only runs them.
        """
        is_standard = request["basis"] and request["nvcc_flags"] is None and not request["architecture"]
        proof = Proof.of(host, request, project_build(desired, host) if is_standard else None)
        if not (request["gpus"] or proof.project):
            return {"gpus": {}}
        runs = self.call("win_prove", proof.commands(desired, host))["runs"]
        gpus, project = proof.results(runs), proof.project_result(runs)
        if is_standard:
            self.call(
                "win_record", {"name": "proof", "content": record_of(host, request["basis"], gpus, project)}
            )
        return {"gpus": gpus, "project": project}


def _summary(result: dict[str, Any], family: str) -> dict[str, Any]:
    gpus = {
        uuid: {name: with_cause(proof) for name, proof in results.items()}
        for uuid, results in result["gpus"].items()
        if results
    }
    first = [results[PROOFS[family][0]]["outcome"] for results in gpus.values()]
    summary = {"proven": family == "linux" and set(first) == {"passed"}, "gpus": gpus}
    named = [
        (f"{name} on {uuid}", proof) for uuid, results in gpus.items() for name, proof in results.items()
    ]
    for key, name in (("rehearsal", "The host breakpoint"), ("project", "The sample project")):
        if result.get(key):
            summary[key] = of_host = with_cause(result[key])
            named.append((name, of_host))
    failures = [
        f"{name} failed at {proof['stage']}: {proof['summary']} {proof['remedy']}"
        for name, proof in named
        if proof["outcome"] == "failed"
    ]
    return {**summary, "failed": True, "msg": " ".join(failures)} if failures else summary
