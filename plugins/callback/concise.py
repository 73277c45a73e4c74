from __future__ import annotations

DOCUMENTATION = r"""
name: concise
type: stdout
short_description: Ansible's default output, less what would bury debuglab's closing table
description:
  - Leaves out the playbooks' own bookkeeping, and the bare failure of each host that the table explains.
  - With more than 20 hosts it also leaves out the line for each host that is fine, and the recap.
  - With C(-v), it is the default output.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from typing import Any

from ansible.plugins.callback import default

_MOST_HOSTS_LISTED = 20
_BOOKKEEPING = ("run_open", "run_triage", "run_close", "run_show", "set_stats", "set_fact", "fail")


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "debuglab.cuda.concise"

    def __init__(self) -> None:
        super().__init__()
        self._is_large = False
        self._table_shown = False

    def _is_bookkeeping(self, task: Any) -> bool:
        is_ours = any(name.startswith("__debuglab") for name in task.get_play().vars)
        return is_ours and not self._display.verbosity and task.action.rpartition(".")[2] in _BOOKKEEPING

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        super().v2_playbook_on_task_start(task, is_conditional)
        # The banner would otherwise wait for a result, and follow the task's progress lines.
        is_ours = task.action.startswith("debuglab.cuda.")
        if (
            is_ours
            and task.action.endswith((".run_step", ".prove", ".capture_monitor", "_write"))
            and self._last_task_banner != task._uuid
        ):
            self._print_task_banner(task)

    def v2_runner_on_ok(self, result: Any) -> None:
        if result.task.action.endswith(".run_open"):
            self._is_large = result.result["hosts"] > _MOST_HOSTS_LISTED and not self._display.verbosity
        self._table_shown |= result.task.action.endswith(".run_show")
        if not self._is_bookkeeping(result.task) and (result.is_changed() or not self._is_large):
            super().v2_runner_on_ok(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not (self._is_bookkeeping(result.task) and result.task.action.endswith(".fail")):
            super().v2_runner_on_failed(result, ignore_errors)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if not (self._is_large and self._table_shown):
            super().v2_playbook_on_stats(stats)
