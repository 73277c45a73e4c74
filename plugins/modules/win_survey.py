#!/usr/bin/python
"""Documents the module win_survey.ps1."""

DOCUMENTATION = r"""
module: win_survey
short_description: Collect facts about a Windows host's GPUs, driver and CUDA tools
description:
  - The module reads all facts that debuglab's checks need in one round trip. It does not evaluate them.
  - Every program has a time limit, which works even if the program can't be killed. Each group of facts is read by a
    separate probe. If a probe fails, its result is a dictionary with only the key C(error), and the other probes
    still return their results.
  - The registry of a user who is logged off is read from a temporary copy.
  - Use M(debuglab.cuda.verify) to compare the facts with the desired state.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  timeout:
    description: The time limit of each program and each CIM query, in seconds.
    type: float
    default: 20
  toolkit_path:
    description:
      - Inspect only the CUDA toolkit in this folder, instead of the toolkits in the usual folder and in E(CUDA_PATH).
    type: str
  toolkit_files:
    description: Paths to look for in each toolkit. They may have wildcards.
    type: list
    elements: str
    default: []
  visual_studio_components:
    description: Workload and component ids to look for in each Visual Studio.
    type: list
    elements: str
    default: []
  users:
    description: The accounts for O(user_values) and O(user_files). For a group, its logged-on members are read.
    type: list
    elements: str
    default: []
  machine_values:
    description: Values to read below HKEY_LOCAL_MACHINE.
    type: list
    elements: dict
    default: []
    suboptions: &value
      key:
        description: The key, without its hive.
        type: str
        required: true
      name:
        description: The value's name.
        type: str
        default: ""
  user_values:
    description: Values to read in each user's hive.
    type: list
    elements: dict
    default: []
    suboptions: *value
  machine_files:
    description: Files to read, of up to 4 MB. Environment variables in their paths are expanded.
    type: list
    elements: str
    default: []
  user_files:
    description: Files to read, of up to 256 KB, relative to each user's profile folder.
    type: list
    elements: str
    default: []
  skip:
    description: The names of the probes (groups of facts) to skip.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Survey the host
  debuglab.cuda.win_survey:
    skip: [firewall]
  register: seen

- name: List the host's Visual Studio installations
  ansible.builtin.debug:
    msg: "{{ seen.survey.visual_studio | map(attribute='path') }}"
"""

RETURN = r"""
survey:
  description:
    - The collected facts, grouped by the name of the probe that read them.
    - C(system), C(logins), C(pci), C(nvidia_smi) and C(toolkits) have the same structure as in
      M(debuglab.cuda.survey).
    - The others are C(debugger_library), C(displays), C(firewall), C(member_records), C(monitor), C(nsight_vse),
      C(profiles), C(programs), C(projects), C(proofs), C(records), C(sample_texts), C(sessions), C(settings),
      C(users) and C(visual_studio).
  returned: always
  type: dict
"""
