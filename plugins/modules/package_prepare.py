#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_prepare
short_description: Simulate and download a change of packages, and save the packages that it will replace
description:
  - Reads the repositories into C(/var/cache/debuglab/prepared), simulates all transactions as one, and downloads
    their files there. M(debuglab.cuda.package_change) then needs no network.
  - It adds no repository, and changes no package. It does finish a transaction that was interrupted.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.package_transactions]
options:
  locked_files:
    description: Install from these files alone, each given by its name and its path on the host.
    type: dict
  leaving:
    description: Packages that a later step of the same change may remove.
    type: list
    elements: str
    default: []
  needs_way_back:
    description: Fail if a package that is replaced or removed can't be saved first.
    type: bool
    default: false
attributes:
  check_mode:
    description: Simulates and refuses the same, in a temporary folder. It downloads and saves no package.
    support: full
  diff_mode:
    description: Has no diff.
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
  description: Whether it failed because the old packages can't be saved.
  returned: failure
  type: bool
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.packages.manager import PackageError
from ..module_utils.packages.old_packages import NoWayBack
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
        module.fail_json(msg=str(error), no_way_back=isinstance(error, NoWayBack))
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
