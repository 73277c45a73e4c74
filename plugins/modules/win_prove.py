#!/usr/bin/python
"""Documents the module win_prove.ps1."""

DOCUMENTATION = r"""
module: win_prove
short_description: Run the programs that test the CUDA tools on a Windows host
description:
  - This module is internal. Call M(debuglab.cuda.prove) instead, on Windows too. That module chooses the steps and
    evaluates their output.
author: The debuglab authors (!UNKNOWN)
options:
  files:
    description:
      - The files to create in the temporary folder in which the steps run, as a mapping from file name to content.
    type: dict
    required: true
  steps:
    description: The programs to run, in order.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The step's name.
        type: str
        required: true
      program:
        description: The program to run, as a path or as the name of a file in the temporary folder.
        type: str
        required: true
      arguments:
        description: The program's command-line arguments, which are passed unchanged.
        type: str
        required: true
      gpu:
        description: The UUID of the only GPU that the program can see.
        type: str
      needs:
        description: The name of an earlier step. This step runs only if that step succeeded.
        type: str
  keep:
    description: The files to copy out of the temporary folder after the steps. An existing file is not replaced.
    type: list
    elements: dict
    default: []
    suboptions:
      file:
        description: The file's path, relative to the temporary folder.
        type: str
        required: true
      dest:
        description: The path of the copy, relative to E(PUBLIC).
        type: str
        required: true
      needs:
        description: The name of the step that makes the file. The file is copied only if that step succeeded.
        type: str
        required: true
  timeout:
    description: The time limit of each step, in seconds.
    type: float
    default: 120
attributes:
  check_mode:
    description: Ansible skips the module in check mode.
    support: none
"""

EXAMPLES = r"""
- name: Test the CUDA tools on every idle GPU
  debuglab.cuda.prove:
"""

RETURN = r"""
runs:
  description: The C(rc) and C(output) of each step that ran, by step name. C(rc) is null if the step timed out.
  returned: always
  type: dict
"""
