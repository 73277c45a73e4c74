#!/usr/bin/python
"""The documentation of win_pair.ps1."""

DOCUMENTATION = r"""
module: win_pair
short_description: Look at a debug target from a Windows client
description:
  - Internal to the playbook C(debuglab.cuda.pairs), which judges what it returns.
  - Connects to one TCP port, and asks whether the system proxy of Ansible's account applies to the target.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  address:
    description: The target, as the client reaches it.
    type: str
    required: true
  port:
    description: The Nsight Monitor's port, or that of SSH.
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
  description: The raw evidence.
  returned: always
  type: dict
"""
