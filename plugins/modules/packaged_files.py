#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: packaged_files
short_description: Find the files that a package installed and that nobody has edited
description:
  - When debuglab takes a snapshot of a host's configuration, this module separates the site's own settings from the
    packages' defaults.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  paths:
    description: The files to ask dpkg or rpm about.
    type: list
    elements: str
    required: true
  timeout:
    description: The time limit of each command, in seconds.
    type: float
    default: 30
"""

EXAMPLES = r"""
- name: See whether a package installed a modprobe file
  debuglab.cuda.packaged_files:
    paths: [/etc/modprobe.d/nvidia.conf]
"""

RETURN = r"""
paths:
  description: The given files that are unchanged since a package installed them.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.survey.boot import is_unchanged_package_file
from ..module_utils.survey.context import Context


def main() -> None:
    options = {
        "paths": {"type": "list", "elements": "str", "required": True},
        "timeout": {"type": "float", "default": 30},
    }
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    context = Context(module.params)
    module.exit_json(
        changed=False,
        paths=[path for path in module.params["paths"] if is_unchanged_package_file(context, path)],
    )


if __name__ == "__main__":
    main()
