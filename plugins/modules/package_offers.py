#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: package_offers
short_description: List the packages that would be available from more repositories, without adding them
description:
  - The module reads the repositories' index into a temporary folder. In this way, debuglab detects a missing version
    or an untrusted mirror before it changes the host, and check mode can show the versions.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.package_sources, debuglab.cuda.read_only]
options:
  names:
    description: The names of the packages to list. V(*) matches any text.
    type: list
    elements: str
    required: true
  url:
    description: The URL of NVIDIA's repository for this host. The module fails if it can't use this repository.
    type: str
"""

EXAMPLES = r"""
- name: List the available kernel headers
  debuglab.cuda.package_offers:
    manager: apt
    names: [linux-headers-*]
"""

RETURN = r"""
offers:
  description:
    - Each available version of each package, and whether it comes from NVIDIA's repository. For a driver's deb
      package, the entry also lists the conflicting packages.
  returned: success
  type: list
  sample: [{name: nvidia-open, version: 580.82.07-1, nvidia: true}]
signing_key:
  description: The verified signing key, in ASCII armor. It is empty if O(signing) is not set.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.packages.manager import PackageError
from ..module_utils.packages.session import OPTIONS, armored_key, open_manager, source_files


def main() -> None:
    own = {"names": {"type": "list", "elements": "str", "required": True}, "url": {"type": "str"}}
    module = AnsibleModule(argument_spec={**OPTIONS, **own}, supports_check_mode=True)
    options = module.params
    try:
        with open_manager(options) as manager:
            files = source_files(options, manager)
            offers = manager.offers(options["names"], files, options["url"])
    except (PackageError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, offers=offers, signing_key=armored_key(options, files))


if __name__ == "__main__":
    main()
