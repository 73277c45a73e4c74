#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_prepare
short_description: Simulate and download a change of packages, and save the packages that it will replace
description:
  - The module reads the repositories' index into C(/var/cache/debuglab/prepared), simulates all transactions
    together, and downloads the packages to that folder. M(debuglab.cuda.package_change) then needs no network.
  - The module adds no repository and changes no package, except that it completes an earlier interrupted transaction.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.package_transactions]
options:
  locked_files:
    description: Install only from these package files, given as a mapping from file name to path on the host.
    type: dict
  leaving:
    description:
      - Packages that a later step of the same change may remove. The module also saves these packages for a rollback.
    type: list
    elements: str
    default: []
  needs_way_back:
    description: Fail if a package that will be replaced or removed can't be saved for a rollback.
    type: bool
    default: false
attributes:
  check_mode:
    description:
      - The module simulates the change in a temporary folder, and refuses the same changes as a real run. It does not
        download or save any package.
    support: full
  diff_mode:
    description: The module returns no diff.
    support: none
"""

EXAMPLES = r"""
- name: Download nftables
  debuglab.cuda.package_prepare:
    manager: apt
    transactions:
      - owner: debug_firewall
        install: {nftables: ""}
"""

RETURN = r"""
no_way_back:
  description: Whether the module failed because the old packages can't be saved for a rollback.
  returned: failure
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.packages.manager import PackageError
from ..module_utils.packages.old_packages import RollbackImpossible
from ..module_utils.packages.prepare import prepare
from ..module_utils.packages.session import OPTIONS, TRANSACTIONS


def main() -> None:
    own = {
        "transactions": TRANSACTIONS,
        "locked_files": {"type": "dict"},
        "leaving": {"type": "list", "elements": "str", "default": []},
        "needs_way_back": {"type": "bool", "default": False},
    }
    module = AnsibleModule(argument_spec={**OPTIONS, **own}, supports_check_mode=True)
    try:
        prepare(module.params, module.check_mode)
    except (PackageError, OSError) as error:
        module.fail_json(msg=str(error), no_way_back=isinstance(error, RollbackImpossible))
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
