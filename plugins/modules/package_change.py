#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_change
short_description: Add repositories and make the prepared transactions, in a way that can be undone
description:
  - Makes what M(debuglab.cuda.package_prepare) has simulated and downloaded, and runs to its end even if the
    connection is lost.
  - Records in C(/var/lib/debuglab/packages.json) what was added, and for whom.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.package_transactions]
options:
  discard:
    description: Repository files of an earlier run to put back as they were found.
    type: list
    elements: str
    default: []
  remove_owner:
    description:
      - In place of a transaction, remove this role's packages as far as no other package needs them.
      - With the last owner, the repository files are put back as they were found.
    type: str
attributes:
  check_mode:
    description: Reports what it was asked to do.
    support: full
  diff_mode:
    description: Shows the files and the packages.
    support: full
"""

EXAMPLES = r"""
- name: Take away the packages that were installed for Nsight
  debuglab.cuda.package_change:
    manager: apt
    remove_owner: nsight
"""

RETURN = r"""
locked:
  description:
    - Another program held the package lock. The module has waited for it, and has then stopped, so that the
      caller can see that the host is still idle before it calls again.
  returned: in that case
  type: bool
"""

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import state
from ..module_utils.change.detached import run_detached
from ..module_utils.change.undo import undo_if_abandoned
from ..module_utils.packages import change, prepare, prepared
from ..module_utils.packages.manager import Locked, Manager, PackageError
from ..module_utils.packages.session import OPTIONS, TRANSACTIONS, open_manager


def _act(manager: Manager, options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    try:
        if options["remove_owner"]:
            diff = change.remove(manager, options["remove_owner"], check_mode)
        else:
            diff = change.make(manager, options, check_mode)
    except Locked:
        manager.wait_for_lock()
        return {"changed": False, "diff": [], "locked": True}
    return {"changed": bool(diff), "diff": diff}


def _commit(options: Mapping[str, Any]) -> dict[str, Any]:
    is_prepared = any(step["install"] or step["reinstall"] for step in options["transactions"])
    with state.exclusive(), (prepare.prepared_manager if is_prepared else open_manager)(options) as manager:
        result = _act(manager, options, False)
        if is_prepared and not result.get("locked"):
            prepared.discard()
        return result


def main() -> None:
    own = {
        "transactions": TRANSACTIONS,
        "discard": {"type": "list", "elements": "str", "default": []},
        "remove_owner": {"type": "str"},
    }
    module = AnsibleModule(argument_spec={**OPTIONS, **own}, supports_check_mode=True)
    options = module.params
    try:
        if module.check_mode:
            with open_manager(options) as manager:
                result = _act(manager, options, True)
        else:
            moves_driver = any(step["moves_driver"] for step in options["transactions"])
            result = run_detached(lambda: _commit(options), undo_if_abandoned if moves_driver else None)
    except (PackageError, OSError) as error:
        module.fail_json(msg=str(error))
    (module.fail_json if result.get("failed") else module.exit_json)(**result)


if __name__ == "__main__":
    main()
