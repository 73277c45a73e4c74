#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: survey
short_description: Gather the evidence about a Linux host's GPUs, driver and CUDA tools
description:
  - Reads in one round trip all that the checks need, and judges nothing.
  - Every command has a time limit, which holds even for one that can't be killed.
    A probe that fails gives a dictionary with the one key C(error), and the others still come back.
  - Works without root. Use M(debuglab.cuda.verify) to have the evidence judged.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  timeout:
    description: Seconds that each command may take.
    type: float
    default: 20
  prefix:
    description:
      - The folder of the conda source.
      - By default C(/opt/debuglab/cuda) for root, and C(~/.local/share/debuglab/cuda) for other users.
    type: path
  toolkit_path:
    description: Survey this toolkit alone, in place of those in the usual folders and on the E(PATH).
    type: path
  modules:
    description: Load each module of CUDA in a login shell.
    type: bool
    default: false
  listed_releases:
    description: Find the toolkit's other releases, and the processes and packages that need them.
    type: list
    elements: str
  user:
    description: The ordinary user whom root becomes to try the tools. By default C(nobody).
    type: str
  users:
    description: The users whose C(~/.cuda-gdbinit) is searched for our settings.
    type: list
    elements: str
    default: []
  group:
    description: The group as whose member, and as whose non-member, the right to the GPUs' counters is tried.
    type: str
  debugger_settings:
    description: Settings of C(set cuda), each as C(name value), to try on every installed cuda-gdb.
    type: list
    elements: str
    default: []
  sysctls:
    description: The kernel's numeric settings to read, each with the files that set it at boot.
    type: list
    elements: str
    default: [kernel.yama.ptrace_scope, kernel.perf_event_paranoid]
  units:
    description: The systemd units of which to read the state and the drop-in files.
    type: list
    elements: str
    default: []
  own_units:
    description: Units to try for ordering cycles with the host's, each with C(name), C(text) and C(wanted_by).
    type: list
    elements: dict
    default: []
  kernel_pins:
    description: Also ask apt what other people's pins make of the kernel's packages.
    type: bool
    default: false
  skip:
    description: Probes to leave out.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Survey the host
  debuglab.cuda.survey:
  register: seen

- name: List its toolkits
  ansible.builtin.debug:
    msg: "{{ seen.survey.toolkits | map(attribute='path') }}"
"""

RETURN = r"""
survey:
  description: Each probe's evidence, by the probe's name. The main ones are listed here.
  returned: always
  type: dict
  contains:
    system:
      description: Distribution, version, kernel, boot id, user, and whether this is a container, WSL or a Jetson.
      type: dict
    pci:
      description: NVIDIA's devices on the PCI bus, each with the driver that is bound to it.
      type: list
    nvidia_smi:
      description:
        - The C(path), C(rc) and C(output) of C(nvidia-smi -q -x).
        - C(path) is null if there is none, and C(rc) is null if it hung.
      type: dict
    toolkits:
      description: Each toolkit's folder, and what its tools say to C(--version).
      type: list
    conda_folder:
      description: The same for the conda source's folder, with the files that are missing from it.
      type: dict
    proofs:
      description: The proofs on record.
      type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.survey import survey


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "timeout": {"type": "float", "default": 20},
            "prefix": {"type": "path"},
            "toolkit_path": {"type": "path"},
            "modules": {"type": "bool", "default": False},
            "listed_releases": {"type": "list", "elements": "str"},
            "user": {"type": "str"},
            "users": {"type": "list", "elements": "str", "default": []},
            "group": {"type": "str"},
            "debugger_settings": {"type": "list", "elements": "str", "default": []},
            "sysctls": {
                "type": "list",
                "elements": "str",
                "default": ["kernel.yama.ptrace_scope", "kernel.perf_event_paranoid"],
            },
            "units": {"type": "list", "elements": "str", "default": []},
            "own_units": {"type": "list", "elements": "dict", "default": []},
            "kernel_pins": {"type": "bool", "default": False},
            "skip": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
        # Ansible would otherwise write the call to the host's syslog.
        no_log=True,
    )
    module.exit_json(changed=False, survey=survey(module.params))


if __name__ == "__main__":
    main()
