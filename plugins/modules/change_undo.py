#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: change_undo
short_description: Undo the unfinished change of a Linux host, from its journal
description:
  - Internal to the rollout. Puts back the packages, files and settings that the change touched, in any role.
  - It needs no network, runs to its end even if the connection is lost, and can be repeated. It does not reboot.
author: The debuglab authors (!UNKNOWN)
attributes:
  check_mode:
    description: Not supported.
    support: none
  diff_mode:
    description: Has no diff.
    support: none
"""

EXAMPLES = r"""
- name: Undo the change
  debuglab.cuda.change_undo:
"""

RETURN = r"""
failures:
  description: What could not be put back.
  returned: success
  type: list
"""

import contextlib
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import state
from ..module_utils.change import journal
from ..module_utils.change.detached import run_detached
from ..module_utils.change.undo import undo


def _undo() -> dict[str, Any]:
    with state.exclusive():
        if not (record := journal.Journal.current()):
            return {"failed": True, "msg": f"The journal of the change, {journal.RECORD}, is gone."}
        # The controller has taken over, so the host need no longer watch for its silence.
        record.patience = None
        # A full disk may be why the change is undone.
        with contextlib.suppress(OSError):
            record.save()
        return {"changed": True, "failures": undo(record)}


def main() -> None:
    module = AnsibleModule(argument_spec={})
    result = run_detached(_undo)
    (module.fail_json if result.get("failed") else module.exit_json)(**result)


if __name__ == "__main__":
    main()
