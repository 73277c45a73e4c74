#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: change_undo
short_description: Undo an unfinished change on a Linux host, using the saved rollback data
description:
  - This module is internal to debuglab. It restores the packages, files and settings that any role touched during the
    change.
  - The undo needs no network, finishes even if the connection is lost, and is safe to repeat. It does not reboot the
    host.
author: The debuglab authors (!UNKNOWN)
attributes:
  check_mode:
    description: Not supported.
    support: none
  diff_mode:
    description: The module returns no diff.
    support: none
"""

EXAMPLES = r"""
- name: Undo the change
  debuglab.cuda.change_undo:
"""

RETURN = r"""
failures:
  description: An error message for each item that could not be restored.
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
        # The controller runs this undo, so turn off the host's automatic undo after a timeout.
        record.patience = None
        # Ignore a write error, because a full disk may be the reason for the undo.
        with contextlib.suppress(OSError):
            record.save()
        return {"changed": True, "failures": undo(record)}


def main() -> None:
    module = AnsibleModule(argument_spec={})
    result = run_detached(_undo)
    (module.fail_json if result.get("failed") else module.exit_json)(**result)


if __name__ == "__main__":
    main()
