#!/usr/bin/python
"""Documents the module win_members.ps1."""

DOCUMENTATION = r"""
module: win_members
short_description: Apply or restore the settings of a group's members now, without a new log-on
description:
  - This module is internal to the role C(nsight_monitor).
  - For a member who is logged on, the module runs the log-on script as that member, through a temporary scheduled task.
  - For a member who is logged off, the module only restores settings. It refuses a file path that contains a link.
  - If one member fails, the module continues with the other members, and then fails.
author: The debuglab authors (!UNKNOWN)
options:
  script:
    description: The text of the log-on script.
    type: str
    required: true
  members:
    description: The members to change.
    type: list
    elements: dict
    required: true
    suboptions:
      sid:
        description: The member's SID.
        type: str
        required: true
      groups:
        description: The SIDs of the member's groups. If the list is empty, the original settings are restored.
        type: list
        elements: str
        default: []
      originals:
        description: The settings to restore if the member is logged off.
        type: list
        elements: dict
        default: []
  timeout:
    description: How long to wait for the script in each member's session, in seconds.
    type: float
    default: 60
attributes:
  check_mode:
    description: In check mode, the module reports a change and makes none.
    support: full
"""

EXAMPLES = r"""
- name: Set up the members of a group
  ansible.builtin.include_role:
    name: debuglab.cuda.nsight_monitor
  vars:
    nsight_monitor_users: ['LAB\Students']
"""

RETURN = r"""
"""
