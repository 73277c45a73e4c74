#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: toolkit_removal
short_description: Remove the packages of some releases of the CUDA toolkit, unless they are in use
description:
  - This module is internal to the role C(cuda_toolkit). It first waits for the package manager's lock, and then
    checks which processes use each release.
  - The module keeps a release if a process uses it or another package needs it. It removes only the packages of the
    given releases.
author: The debuglab authors (!UNKNOWN)
options:
  releases:
    description: The CUDA releases to remove, such as V(12.2). They must have been installed from NVIDIA's packages.
    type: list
    elements: str
    required: true
attributes:
  check_mode:
    description: The module reports what it would remove.
    support: full
  diff_mode:
    description: The diff lists the removed packages.
    support: full
"""

EXAMPLES = r"""
- name: Remove CUDA 12.2
  debuglab.cuda.toolkit_removal:
    releases: ["12.2"]
"""

RETURN = r"""
kept:
  description: For each release that was not removed, the processes and packages that still need it.
  returned: success
  type: dict
"""

import contextlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import state
from ..module_utils.change.journal import save_files
from ..module_utils.packages import old_packages
from ..module_utils.packages.ledger import Ledger
from ..module_utils.packages.manager import Manager, PackageError
from ..module_utils.packages.session import local_manager
from ..module_utils.packages.system import uses_rpm
from ..module_utils.toolkit_releases import Installed, folder_of, users_of


def _remove(manager: Manager, release: str, names: list[str]) -> None:
    # Delete debuglab's links to an older compiler, or the package manager could not remove the toolkit's folder.
    for link in (folder_of(release) / "nvvm/bin" / name for name in ("gcc", "g++")):
        if link.is_symlink():
            save_files(link)
            link.unlink()
    # Use rpm or dpkg, because unlike dnf and apt they never remove a package that is not named.
    with old_packages.journaled(manager, names):
        manager.run(*(["rpm", "--erase"] if uses_rpm() else ["dpkg", "--purge"]), *names)
    # Update the record of installed packages, because debuglab builds lock files from that record.
    ledger = Ledger()
    ledger.packages = {owner: sorted({*own} - {*names}) for owner, own in ledger.packages.items()}
    ledger.save()


def main() -> None:
    module = AnsibleModule(
        argument_spec={"releases": {"type": "list", "elements": "str", "required": True}},
        supports_check_mode=True,
    )
    removed, kept = [], {}
    try:
        with contextlib.nullcontext() if module.check_mode else state.exclusive(), local_manager() as manager:
            for release in module.params["releases"]:
                manager.wait_for_lock()
                installed = Installed(uses_rpm())
                if not (names := installed.by_release().get(release)):
                    continue
                if reasons := installed.dependents_of(names) + users_of(release):
                    kept[release] = reasons
                    continue
                if not module.check_mode:
                    _remove(manager, release, names)
                removed += names
    except (PackageError, OSError) as error:
        module.fail_json(msg=str(error))
    before = "".join(f"{name}\n" for name in removed)
    module.exit_json(changed=bool(removed), kept=kept, diff={"before": before, "after": ""})


if __name__ == "__main__":
    main()
