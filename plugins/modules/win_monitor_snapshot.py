#!/usr/bin/python
"""The documentation of win_monitor_snapshot.ps1."""

DOCUMENTATION = r"""
module: win_monitor_snapshot
short_description: Read the places where the Nsight Monitor may keep its options
description:
  - Internal. The playbook C(debuglab.cuda.capture_monitor) compares two of its results.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  user:
    description: The account whose hive and profile folder are read. It has to be logged on.
    type: str
    required: true
  machine_keys:
    description: Keys below HKEY_LOCAL_MACHINE to read, with all below them.
    type: list
    elements: str
    default: []
  user_keys:
    description: The same in the user's hive.
    type: list
    elements: str
    default: []
  machine_folders:
    description: Folders whose files of up to 256 KB are read. They may have wildcards and environment variables.
    type: list
    elements: str
    default: []
  user_folders:
    description: The same, relative to the user's profile folder.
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
running:
  description: Whether the Monitor runs.
  returned: success
  type: bool
profile:
  description: The user's profile folder.
  returned: success
  type: str
machine_values:
  description: Each value's C(key), C(name), C(kind) and C(data).
  returned: success
  type: list
user_values:
  description: The same for the user.
  returned: success
  type: list
files:
  description: Each file's C(path), and its C(content) in base64.
  returned: success
  type: list
"""
