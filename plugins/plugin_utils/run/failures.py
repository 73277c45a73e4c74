"""Save the output of a failed task in the run's folder, for `debuglab report --bug`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..report.store import Run
from .action import Action

_RESULT_KEYS = ("msg", "rc", "stdout", "stderr", "module_stdout", "module_stderr", "exit_code")


def _keep(action: Action, parts: dict[str, Any]) -> None:
    """Save `parts` in the run's folder.

    If a user's own playbook calls a debuglab role, the run has no folder, so nothing is saved.
    """
    if "__debuglab_run" in action.task_vars:
        Run(Path(action.variable("__debuglab_run")["path"])).save_failure(
            action.host_name, action.clean(parts)
        )


def save_failure(action: Action, failure: Mapping[str, Any]) -> None:
    """Save the name and output of a failed task.

    Call this function before debuglab collects the host's state again, because the state from before the failure is
    saved too.
    """
    results = [failure["result"], *failure["result"].get("results", ())]
    failed = [result for result in results if isinstance(result, dict) and result.get("failed")]
    output = [{key: result[key] for key in _RESULT_KEYS if key in result} for result in failed]
    _keep(action, {"task": failure["task"], "results": output})


def keep_logs(action: Action, logs: Mapping[str, str]) -> None:
    """Save `logs` in the run's folder. The logs are too long for a task's result, which Ansible prints."""
    _keep(action, {"logs": dict(logs)})
