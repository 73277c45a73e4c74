#!/usr/bin/python
"""Documents the module win_monitor_snapshot.ps1."""

DOCUMENTATION = r"""
module: win_monitor_snapshot
short_description: Read the registry keys and files in which the Nsight Monitor may store its options
description:
  - This module is internal. The playbook C(debuglab.cuda.capture_monitor) calls it twice and compares the results.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  user:
    description: The name or SID of the account whose registry hive and profile folder the module reads.
    type: str
    required: true
  machine_keys:
    description: The keys below HKEY_LOCAL_MACHINE to read, including their subkeys.
    type: list
    elements: str
    default: []
  user_keys:
    description: The keys in the user's registry hive to read, including their subkeys.
    type: list
    elements: str
    default: []
  machine_folders:
    description:
      - The folders to read. Files larger than 256 KB are skipped. The paths may contain wildcards and environment
        variables.
    type: list
    elements: str
    default: []
  user_folders:
    description: The folders to read, relative to the user's profile folder. Files larger than 256 KB are skipped.
    type: list
    elements: str
    default: []
  exclude:
    description: Names of files and folders to leave out, with wildcards.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Read a user's NVIDIA keys
  debuglab.cuda.win_monitor_snapshot:
    user: dev
    user_keys: ['Software\NVIDIA Corporation']
"""

RETURN = r"""
monitors:
  description: The running Nsight Monitors, each with C(pid), C(session), C(path), and the C(sid) of its account.
  returned: success
  type: list
profile:
  description: The user's profile folder.
  returned: success
  type: str
machine_values:
  description: The registry values below HKEY_LOCAL_MACHINE, each with C(key), C(name), C(kind) and C(data).
  returned: success
  type: list
user_values:
  description: The registry values in the user's hive, each with C(key), C(name), C(kind) and C(data).
  returned: success
  type: list
files:
  description: Each file's C(path), and its C(content) in base64.
  returned: success
  type: list
"""
