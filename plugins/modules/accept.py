#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: accept
short_description: Run a small CUDA kernel on each GPU or MIG instance of a Linux host
description:
  - For each device, an ordinary user runs a CUDA kernel on random input through C(libcuda.so.1), and checks the
    result. The test needs no CUDA toolkit, and leaves nothing on the host.
  - The devices are tested in parallel, each in its own process. The module does not fail when a device fails the
    test.
  - The module creates a CUDA context on each device, even in check mode. Do not name a device that is running a job.
  - The test does not connect to MPS, because it would have to wait for other users' jobs. If an MPS server has a GPU
    in exclusive mode, the outcome for that GPU is V(busy).
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  devices:
    description:
      - The UUIDs of the devices to test, as C(nvidia-smi -L) prints them. For a GPU in MIG mode, give the UUIDs of
        its instances.
    type: list
    elements: str
    required: true
  user:
    description: The user who runs the test when the module runs as root. The default is C(nobody).
    type: str
  timeout:
    description: The time limit of the test, in seconds.
    type: float
    default: 60
"""

EXAMPLES = r"""
- name: Run a CUDA kernel on one GPU
  debuglab.cuda.accept:
    devices: [GPU-00000000-0000-0000-0000-000000000001]
  register: tested
  failed_when: tested.devices.values() | rejectattr('outcome', 'eq', 'passed') | list | length > 0
"""

RETURN = r"""
user:
  description: The user who ran the CUDA kernels.
  returned: always
  type: str
devices:
  description:
    - The test result for each UUID, with the keys C(outcome) and C(detail). C(detail) explains the outcome.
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
        # Without no_log, Ansible would write this module call to the host's syslog.
        no_log=True,
    )
    user = ordinary_user(module.params["user"])
    devices = accept(module.params["devices"], user, module.params["timeout"])
    module.exit_json(changed=False, user=user.pw_name if user else user_name(os.geteuid()), devices=devices)


if __name__ == "__main__":
    main()
