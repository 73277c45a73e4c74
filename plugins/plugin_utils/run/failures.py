"""What a run keeps of a failed task, for `debuglab report --bug`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..report.store import Run
from .action import Action

_OF_A_RESULT = ("msg", "rc", "stdout", "stderr", "module_stdout", "module_stderr", "exit_code")


def _keep(action: Action, parts: dict[str, Any]) -> None:
    """A role in a playbook of the user's own has no run, and so no place for it."""
    if "__debuglab_run" in action.task_vars:
        Run(Path(action.variable("__debuglab_run")["path"])).keep_failure(
            action.host_name, action.clean(parts)
        )


def keep_failure(action: Action, failure: Mapping[str, Any]) -> None:
    """To be called before the host is surveyed again."""
    results = [failure["result"], *failure["result"].get("results", ())]
    failed = [result for result in results if isinstance(result, dict) and result.get("failed")]
    said = [{key: result[key] for key in _OF_A_RESULT if key in result} for result in failed]
    _keep(action, {"task": failure["task"], "results": said})


def keep_logs(action: Action, logs: Mapping[str, str]) -> None:
    """They are too long for a task's result, which Ansible prints."""
    _keep(action, {"logs": dict(logs)})
