#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_closure
short_description: List the files of some packages and of all their dependencies
description:
  - Resolves dependencies as if the host had no packages, but prefers the installed versions. It downloads no package.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.read_only]
options:
  roots:
    description:
      - Maps each package's name to its version. An empty string means any version.
      - If this is empty, the module returns only the installed packages and the signing key.
    type: dict
    default: {}
  pin:
    description: apt preferences that take priority over the host's own.
    type: str
    default: ""
  url:
    description: The URL of NVIDIA's repository for this host. The module fails if apt can't read it.
    type: str
"""

EXAMPLES = r"""
- name: List what nftables needs
  debuglab.cuda.package_closure:
    manager: apt
    roots: {nftables: ""}
"""

RETURN = r"""
packages:
  description: Each has C(name), C(version), C(url), C(size) and C(sha256). C(nvidia) is true for NVIDIA's repository.
  returned: success
  type: list
installed:
  description: The name and version of every installed package.
  returned: success
  type: list
signing_key:
  description: The repository's signing key, after its fingerprint was checked.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import has_respawned, probe_interpreters_for_module, respawn_module

from ..module_utils.packages.manager import PackageError
from ..module_utils.packages.session import OPTIONS, armored_key, open_manager, source_files


def main() -> None:
    own = {
        "roots": {"type": "dict", "default": {}},
        "pin": {"type": "str", "default": ""},
        "url": {"type": "str"},
    }
    module = AnsibleModule(argument_spec={**OPTIONS, **own}, supports_check_mode=True)
    options = module.params
    # Only dnf's Python library gives checksums, and only the system's Python has it.
    if options["manager"] == "dnf" and options["roots"] and not has_respawned():
        pythons = ["/usr/libexec/platform-python", "/usr/bin/python3"]
        if not (python := probe_interpreters_for_module(pythons, "dnf")):
            module.fail_json(msg="This host lacks dnf's Python library. Install the package python3-dnf.")
        respawn_module(python)
    try:
        with open_manager(options) as manager:
            files = source_files(options, manager)
            closure = (
                manager.closure(options["roots"], options["pin"], files, options["url"])
                if options["roots"]
                else []
            )
            installed = manager.installed_versions()
    except (PackageError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(
        changed=False, packages=closure, installed=installed, signing_key=armored_key(options, files)
    )


if __name__ == "__main__":
    main()
