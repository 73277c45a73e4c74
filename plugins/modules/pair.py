#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: pair
short_description: Test the connection from a Linux client to a debug target, and stop in a kernel there
description:
  - This module is internal. The playbook C(debuglab.cuda.pairs) runs it and checks its results.
  - Connects to the target's ports, logs in, asks cuda-gdbserver its version, and looks for a proxy.
  - With O(debugger), builds a small kernel on the target and stops in it with this machine's cuda-gdb.
    It leaves no file or process on either machine.
author: The debuglab authors (!UNKNOWN)
options:
  address:
    description: The address that the client uses to reach the target.
    type: str
    required: true
  port:
    description: The debugger's TCP port. If it is not set, the debugger connects through SSH.
    type: int
  ssh:
    description: The command that logs in to a Linux target.
    type: list
    elements: str
  server:
    description: The path of cuda-gdbserver on the target.
    type: str
  timeout:
    description: Seconds to wait for a port.
    type: float
    default: 5
  debugger:
    description: The path of cuda-gdb on the client. If it is not set, no debugger session is tested.
    type: str
  nvcc:
    description: The path of nvcc on the target.
    type: str
  shell_file:
    description: A file on the target that sets up the toolkit's environment.
    type: str
  gpu:
    description: The UUID of the target's GPU. If it is not set, the debugger stops in host code.
    type: str
  proof_timeout:
    description: Seconds that the build and the debugger's session may each take.
    type: float
    default: 60
attributes:
  check_mode:
    description: Can run in check mode.
    details: The proof is left out.
    support: partial
"""

EXAMPLES = r"""
- name: See whether a Nsight Monitor answers
  debuglab.cuda.pair:
    address: pc01.example.org
    port: 8000
"""

RETURN = r"""
seen:
  description: The results of the connection tests and of the debugger session.
  returned: always
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.pair import observe
from ..module_utils.proof import bench, remote, runner


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "address": {"type": "str", "required": True},
            "port": {"type": "int"},
            "ssh": {"type": "list", "elements": "str"},
            "server": {"type": "str"},
            "timeout": {"type": "float", "default": 5},
            "debugger": {"type": "str"},
            "nvcc": {"type": "str"},
            "shell_file": {"type": "str"},
            "gpu": {"type": "str"},
            "proof_timeout": {"type": "float", "default": 60},
        },
        required_by={"ssh": ["server"], "debugger": ["ssh", "nvcc"]},
        supports_check_mode=True,
    )
    options = module.params
    try:
        seen = observe(options)
        link_is_sound = seen.get("server", {}).get("rc") == 0 and not any(seen.get("port", {}).values())
        if options["debugger"] and link_is_sound and not module.check_mode:
            with bench.set_up({"cuda-gdb": options["debugger"]}, None, options["proof_timeout"]) as ready:
                seen["proof"] = runner.attempt(remote.RemoteProof(ready, options).run)
    except OSError as error:
        module.fail_json(msg=f"The target could not be tested: {error}")
    module.exit_json(changed=False, seen=seen)


if __name__ == "__main__":
    main()
