#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: change_record
short_description: Reserve a Linux host for one run, and record how to undo the run's change
description:
  - This module is internal to debuglab. It reads, writes or deletes the claim, which is the file that reserves the
    host for one run, C(/var/lib/debuglab/change.json). It also adds to the journal, which is the rollback data in
    C(/var/lib/debuglab/undo).
  - Before it writes, the module waits for any package step that is still running, such as that of a killed run.
author: The debuglab authors (!UNKNOWN)
options:
  content:
    description:
      - The new text of the claim file, which reserves the host. An empty string deletes the claim and the rollback
        data. If this option is not set, the module only reads the claim.
    type: str
  replaces:
    description:
      - The module writes the claim file only if the file currently has this text. An empty string means that the host
        must have no claim.
    type: str
    default: ""
  is_new:
    description: Whether a new change starts. If so, the module first deletes the rollback data of any earlier change.
    type: bool
    default: false
  journal:
    description:
      - Entries to add to the journal (the rollback data), which is created if needed. The module saves C(files) and
        C(folders) in their current state. The C(commands) run when the change is undone.
      - If C(is_required) is true, debuglab refuses to change packages when it can't save the old packages.
      - If the controller is silent for C(patience) seconds, the host undoes a driver change by itself.
    type: dict
attributes:
  check_mode:
    description: Not supported.
    support: none
  diff_mode:
    description: The module returns no diff.
    support: none
"""

EXAMPLES = r"""
- name: See whether a run is changing the host
  debuglab.cuda.change_record:
  register: claim
"""

RETURN = r"""
found:
  description: The text of the host's claim file before this call.
  returned: success
  type: str
refused:
  description: Whether the module wrote nothing because the host's claim file differed from O(replaces).
  returned: success
  type: bool
"""

import contextlib
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import state
from ..module_utils.atomic import write_atomic
from ..module_utils.change import journal
from ..module_utils.packages import prepared
from ..module_utils.process import read_untrusted_file


def _write(content: str, is_new: bool, undo: dict[str, Any] | None) -> None:
    if is_new:
        journal.discard()
    write_atomic(state.CLAIM, f"{content}\n".encode())
    if undo:
        record = journal.Journal.current() or journal.Journal()
        record.is_required, record.patience = undo["is_required"], undo["patience"]
        record.add(undo)
        record.save()


def _delete() -> None:
    journal.discard()
    prepared.discard()
    state.CLAIM.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        state.SYSTEM_FOLDER.rmdir()


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "content": {"type": "str"},
            "replaces": {"type": "str", "default": ""},
            "is_new": {"type": "bool", "default": False},
            "journal": {"type": "dict"},
        },
        # Without no_log, Ansible would write this module call to the host's syslog.
        no_log=True,
    )
    content = module.params["content"]
    try:
        with contextlib.nullcontext() if content is None else state.exclusive():
            found = read_untrusted_file(state.CLAIM).rstrip("\n")
            is_needed = content is not None and found == module.params["replaces"]
            if is_needed and content:
                _write(content, module.params["is_new"], module.params["journal"])
            elif is_needed:
                _delete()
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=is_needed, found=found, refused=content is not None and not is_needed)


if __name__ == "__main__":
    main()
