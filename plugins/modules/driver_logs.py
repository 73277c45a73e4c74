#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: driver_logs
short_description: Read what DKMS and the kernel have logged about NVIDIA's driver
description:
  - Use this module when the driver did not build or does not load. debuglab adds the logs to the report of a host
    that it rolled back.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
"""

EXAMPLES = r"""
- name: Find out why the driver does not load
  debuglab.cuda.driver_logs:
  register: evidence
"""

RETURN = r"""
logs:
  description: The last lines of the newest C(make.log) of DKMS, and the kernel's last lines about the driver.
  returned: always
  type: dict
  sample: {build_log: "", kernel_log: "nvidia: Unknown symbol drm_gem_object_free (err -2)"}
"""

import re
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import process

_LINES = 40
# Skip the Xid lines, because they name users' programs.
_DRIVER_LINE = re.compile(r"(?im)^(?!.*Xid).*(?:NVRM|nvidia|nouveau|Lockdown|Key was rejected).*$")


def _build_log() -> list[str]:
    folder = Path("/var/lib/dkms")
    logs = [*folder.glob("nvidia*/*/build/make.log"), *folder.glob("nvidia*/*/*/*/log/make.log")]
    newest = max(logs, key=lambda log: log.stat().st_mtime, default=None)
    return newest.read_text(errors="replace").splitlines() if newest else []


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    logs = {
        "build_log": _build_log(),
        "kernel_log": _DRIVER_LINE.findall(process.run(["dmesg"], 20).output),
    }
    ends = {name: "\n".join(line[:300] for line in lines[-_LINES:]) for name, lines in logs.items()}
    module.exit_json(changed=False, logs=ends)


if __name__ == "__main__":
    main()
