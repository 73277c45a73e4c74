#!/usr/bin/python
# This file holds only the documentation. action/verify.py does the work, on the controller.

DOCUMENTATION = r"""
module: verify
short_description: Compare a host with the desired state in its variables
description:
  - The module inspects a Linux or Windows host in one round trip, and runs every check that applies to the host.
  - The host's variables define the desired state, for example C(debuglab_profile) and C(cuda_toolkit_version).
  - The module changes nothing, and does not run a proof (a test of the debugger). It reports the last proof that
    M(debuglab.cuda.prove) saved.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  fail_on_findings:
    description:
      - Fail if a finding (the result of a check) has the status C(drift), C(pending) or C(blocked), and no waiver
        accepts it.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Require CUDA 12.9 before the job starts
  debuglab.cuda.verify:
  vars:
    debuglab_profile: local
    cuda_toolkit_source: existing
    cuda_toolkit_version: "12.9"
"""

RETURN = r"""
verdict:
  description: The overall result for the host, which is C(proven), C(conforms), C(drifted) or C(blocked).
  returned: always
  type: str
findings:
  description: The results of the checks, each with C(id), C(status), C(expected), C(found), C(why) and C(remedy).
  returned: always
  type: list
  elements: dict
driver:
  description: The running driver's version, or null.
  returned: always
  type: str
toolkit:
  description: The version of the toolkit in use, or null.
  returned: always
  type: str
gpus:
  description: Each GPU's C(name), C(uuid), C(bus_id) and C(vbios), or null if the GPUs could not be queried.
  returned: always
  type: list
  elements: dict
proof_due:
  description: Whether an idle GPU still needs a proof (a test of the debugger), and that test could run now.
  returned: always
  type: bool
"""
