#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: change_record
short_description: Read, write or delete a run's claim on a Linux host, and add to the journal of its change
description:
  - Internal to the rollout. The claim is C(/var/lib/debuglab/change.json), and the journal is in
    C(/var/lib/debuglab/undo).
  - It first waits for a package step that is still running, such as that of a run that was killed.
author: The debuglab authors (!UNKNOWN)
options:
  content:
    description: The new claim. An empty text deletes it, with the journal. Unset, the claim is only read.
    type: str
  replaces:
    description: The claim is written only if the host still has this one. An empty text stands for none.
    type: str
    default: ""
  is_new:
    description: The claim is that of a new change, so a journal that is there is deleted first.
    type: bool
    default: false
  journal:
    description:
      - Opens the journal, and adds to it. C(files) and C(folders) are saved as they are now, and C(commands) are
        run when the change is undone.
      - C(is_required) refuses a package step whose old packages can't be saved.
      - After C(patience) seconds with no word from the controller, the host undoes a change of driver by itself.
    type: dict
attributes:
  check_mode:
    description: Not supported.
    support: none
  diff_mode:
    description: Has no diff.
    support: none
"""

EXAMPLES = r"""
- name: See whether a run is changing the host
  debuglab.cuda.change_record:
  register: claim
"""

RETURN = r"""
found:
  description: The claim that the host had.
  returned: success
  type: str
refused:
  description: Whether that was another than O(replaces), so that nothing was written.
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
from ..module_utils.process import read_guarded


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
        # Ansible would otherwise write the call to the host's syslog.
        no_log=True,
    )
    content = module.params["content"]
    try:
        with contextlib.nullcontext() if content is None else state.exclusive():
            found = read_guarded(state.CLAIM).rstrip("\n")
            is_due = content is not None and found == module.params["replaces"]
            if is_due and content:
                _write(content, module.params["is_new"], module.params["journal"])
            elif is_due:
                _delete()
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=is_due, found=found, refused=content is not None and not is_due)


if __name__ == "__main__":
    main()
