#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: accept
short_description: Run a small kernel on each GPU or MIG instance of a Linux host
description:
  - For each device, an ordinary user runs a kernel on random input through C(libcuda.so.1), and checks the result.
    No toolkit is needed, and nothing is left on the host.
  - The devices are tested at the same time, each in a process of its own.
    The module does not fail when a device does.
  - It makes a context on each device, also in check mode, so do not name a device that runs a job.
  - It does not connect to MPS, where it would have to wait for other users' jobs.
    A GPU that an MPS server holds in exclusive mode is V(busy).
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  devices:
    description: The UUIDs that C(nvidia-smi -L) prints. For a GPU in MIG mode, name its instances.
    type: list
    elements: str
    required: true
  user:
    description: The ordinary user that root becomes. By default C(nobody).
    type: str
  timeout:
    description: Seconds that the test may take.
    type: float
    default: 60
"""

EXAMPLES = r"""
- name: Run a kernel on one GPU
  debuglab.cuda.accept:
    devices: [GPU-00000000-0000-0000-0000-000000000001]
  register: tested
  failed_when: tested.devices.values() | rejectattr('outcome', 'eq', 'passed') | list | length > 0
"""

RETURN = r"""
user:
  description: The user who ran the kernels.
  returned: always
  type: str
devices:
  description:
    - For each UUID, its C(outcome) and a sentence of C(detail).
    - The outcome is V(passed), V(failed), or V(busy) if another process has the GPU in exclusive mode.
      A crash or a time-out is V(failed).
  returned: always
  type: dict
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cuda.acceptance import accept
from ..module_utils.ownership import ordinary_user, user_name


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "devices": {"type": "list", "elements": "str", "required": True},
            "user": {"type": "str"},
            "timeout": {"type": "float", "default": 60},
        },
        supports_check_mode=True,
        # Ansible would otherwise write the call to the host's syslog.
        no_log=True,
    )
    user = ordinary_user(module.params["user"])
    devices = accept(module.params["devices"], user, module.params["timeout"])
    module.exit_json(changed=False, user=user.pw_name if user else user_name(os.geteuid()), devices=devices)


if __name__ == "__main__":
    main()
