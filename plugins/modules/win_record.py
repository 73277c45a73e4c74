#!/usr/bin/python
"""Documents the module win_record.ps1."""

DOCUMENTATION = r"""
module: win_record
short_description: Write or delete one of debuglab's records in the Windows registry
description:
  - This module is internal to debuglab's roles. The records are in C(HKLM\\SOFTWARE\\debuglab).
author: The debuglab authors (!UNKNOWN)
options:
  name:
    description: The record's name.
    type: str
    required: true
  content:
    description: The text of the record. If this option is not set, the module deletes the record.
    type: json
  replaces:
    description: Write the record only if it currently has this text. Otherwise the module returns C(refused).
    type: str
  reboot_for:
    description: The ids of the checks that have the status C(pending) until the next boot.
    type: list
    elements: str
    default: []
attributes:
  check_mode:
    description: The module reports whether the record would change.
    support: full
"""

EXAMPLES = r"""
- name: Delete the saved result of the last proof
  debuglab.cuda.win_record:
    name: proof
"""
