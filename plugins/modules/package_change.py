#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_change
short_description: Add repositories and install the prepared packages, in a way that can be undone
description:
  - The module applies the package change that M(debuglab.cuda.package_prepare) simulated and downloaded. It finishes
    even if the connection is lost.
  - The module records in C(/var/lib/debuglab/packages.json) which packages and files it added, and for which role.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.package_transactions]
options:
  discard:
    description:
      - Repository files that an earlier run wrote. The module restores each original file, or deletes the file if
        there was no original.
    type: list
    elements: str
    default: []
  remove_owner:
    description:
      - The name of a role. Instead of installing packages, the module removes this role's packages, except those that
        other packages need.
      - When it removes the last role's packages, the module also restores the original repository files.
    type: str
attributes:
  check_mode:
    description: The module reports the requested changes without making them.
    support: full
  diff_mode:
    description: The diff shows the repository files and the packages.
    support: full
"""

EXAMPLES = r"""
- name: Remove the packages that were installed for Nsight
  debuglab.cuda.package_change:
    manager: apt
    remove_owner: nsight
"""

RETURN = r"""
locked:
  description:
    - True if another program held the package manager's lock. The module waited for the lock, and then returned
      without installing. The caller can check that the host is still idle, and call the module again.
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
