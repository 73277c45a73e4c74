#!/usr/bin/python
# The work is done on the controller, by action/verify.py.

DOCUMENTATION = r"""
module: verify
short_description: Survey a host and judge it against its variables
description:
  - Surveys a Linux or Windows host in one round trip, and runs every check that applies to it.
  - The desired state is the host's variables, such as C(debuglab_profile) and C(cuda_toolkit_version).
  - Changes nothing, and runs no proof. It reports the one that M(debuglab.cuda.prove) left on record.
author: The debuglab authors (!UNKNOWN)
extends_documentation_fragment: [debuglab.cuda.read_only]
options:
  fail_on_findings:
    description: Fail if a finding is C(drift), C(pending) or C(blocked), and not waived.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Insist on CUDA 12.9 before the job starts
  debuglab.cuda.verify:
  vars:
    debuglab_profile: local
    cuda_toolkit_source: existing
    cuda_toolkit_version: "12.9"
"""

RETURN = r"""
verdict:
  description: C(proven), C(conforms), C(drifted) or C(blocked).
  returned: always
  type: str
findings:
  description: Each with C(id), C(status), C(expected), C(found), C(why) and C(remedy).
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
  description: Each GPU's C(name), C(uuid), C(bus_id) and C(vbios); null if they could not be seen.
  returned: always
  type: list
  elements: dict
proof_due:
  description: Whether an idle GPU lacks a proof that could be run now.
  returned: always
  type: bool
"""
