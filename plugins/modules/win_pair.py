#!/usr/bin/python
"""Documents the module win_pair.ps1."""

DOCUMENTATION = r"""
module: win_pair
short_description: Test whether a Windows client can reach a debug target
description:
  - This module is internal to the playbook C(debuglab.cuda.pairs), which evaluates the result.
  - The module connects to one TCP port. It also checks whether the system proxy of Ansible's account applies to the
    target.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  address:
    description: The host name or address that the client uses for the debug target.
    type: str
    required: true
  port:
    description: The TCP port to test, which is the Nsight Monitor's port or the SSH port.
    type: int
    required: true
  timeout:
    description: Seconds to wait for the port.
    type: float
    default: 5
"""

EXAMPLES = r"""
- name: See whether a Nsight Monitor answers
  debuglab.cuda.win_pair:
    address: pc01.example.org
    port: 8000
"""

RETURN = r"""
seen:
  description: The error of the connection attempt, if any, and the proxy that applies to the target.
  returned: always
  type: dict
"""
