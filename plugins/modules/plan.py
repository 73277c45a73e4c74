#!/usr/bin/python
# The work is done on the controller, by action/plan.py.

DOCUMENTATION = r"""
module: plan
short_description: Work out what one of debuglab's roles must change on a host (internal)
description:
  - This is the first task of each role. It surveys the host, compares the host with the role's variables,
    and returns the values that the role's other tasks need. It changes nothing.
  - It fails if the role must not run now, for example because a job is running on a GPU.
  - It is documented so that you can read the roles. It may change in any release, so do not call it yourself.
notes:
  - The other keys of the result depend on the role and the system. The class C(Plan) lists them, in a file
    under C(plugins/plugin_utils/subjects). The first line of the role's C(linux.yml) or C(windows.yml) names that file.
  - To see a plan, run the playbook with C(--check -v). To see the changes to files, add C(--diff).
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  role:
    description: The role to plan for, such as V(nvidia_driver).
    type: str
    required: true
  again:
    description:
      - Set this when the role has already begun, and needs a new plan because it has installed packages.
      - The task then does not fail for a running job. If the role stopped there, the new packages would have no hold.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Survey the host and plan the changes
  debuglab.cuda.plan:
    role: nvidia_driver
  register: __nvidia_driver_plan

- name: Load the kernel modules that the plan names
  ansible.builtin.command:
    argv: [modprobe, "{{ item }}"]
  changed_when: true
  loop: "{{ __nvidia_driver_plan.load }}"
"""

RETURN = r"""
system:
  description: V(linux) or V(windows). It is null if the role has nothing to do on this host.
  returned: success
  type: str
files:
  description:
    - The files to write or remove, as the input of M(debuglab.cuda.write_files). It is null if no file must change.
    - The texts of systemd units and scripts come from the role's C(files) folder.
  returned: on Linux, for a role that writes files
  type: dict
settings:
  description: The registry values and settings files to change, and the undo record to write first.
  returned: on Windows, for a role that changes settings
  type: dict
installs:
  description: The installers to run, each with its arguments.
  returned: on Windows, for a role that installs programs
  type: list
  elements: dict
"""
