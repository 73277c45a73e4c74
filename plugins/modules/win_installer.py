#!/usr/bin/python
"""Documents the module win_installer.ps1."""

DOCUMENTATION = r"""
module: win_installer
short_description: Verify an installer and run it with a time limit
description:
  - Unlike M(ansible.windows.win_package), this module checks who signed the package, kills an installer that hangs,
    and understands NVIDIA's exit code for a reboot. It also shows the end of the log after a failure, and records
    which programs were installed.
  - Only one installer runs on a host at a time. A second call waits for the first to finish.
author: The debuglab authors (!UNKNOWN)
options:
  name:
    description: The name of the software, for use in messages.
    type: str
    required: true
  program:
    description: The path of the program to run.
    type: str
    required: true
  arguments:
    description: The program's command-line arguments, which are passed unchanged.
    type: str
    default: ""
  package:
    description: The file to verify first, which is O(program) itself or an MSI package.
    type: str
  sha256:
    description: The SHA-256 checksum of the package.
    type: str
  signer:
    description:
      - The name of the publisher who must have signed the package. The signature is checked only if O(sha256) is not
        set.
    type: str
  delete_package:
    description:
      - When to delete the package file. V(if_refused) deletes it if it fails verification. V(afterwards) also deletes
        it after a successful install.
    type: str
    choices: [never, if_refused, afterwards]
    default: never
  creates:
    description:
      - Files that show that the software is installed. If all of them exist, the installer does not run. The module
        fails if any is missing after the install.
    type: list
    elements: str
    default: []
  removes:
    description:
      - An uninstall key below HKEY_LOCAL_MACHINE. If the key does not exist, the uninstaller does not run. The module
        fails if the key still exists afterwards.
    type: str
  owner:
    description: The role to record as the owner of the new entries in Windows' list of installed programs.
    type: str
  timeout:
    description: The number of seconds after which the module kills the installer and its child processes.
    type: int
    default: 3600
  reboot_codes:
    description: The exit codes that mean that the install succeeded and needs a reboot.
    type: list
    elements: int
    default: [3010]
  reboot_for:
    description:
      - If the installer asks for a reboot, the check with this id has the status C(pending) until the next boot.
    type: str
  meanings:
    description: A mapping from exit codes to the explanations that the error message shows.
    type: dict
    default: {}
  logs:
    description:
      - The path of the installer's log files, with wildcards. After a failure, the module shows the end of the newest
        log.
    type: str
attributes:
  check_mode:
    description: The module reports whether the program would run.
    support: full
"""

EXAMPLES = r"""
- name: Install a driver
  debuglab.cuda.win_installer:
    name: NVIDIA driver
    program: &driver 'D:\driver.exe'
    package: *driver
    signer: NVIDIA Corporation
    arguments: -s -n Display.Driver
    reboot_codes: [1]
"""

RETURN = r"""
exit_code:
  description: The installer's exit code, or null if the installer timed out.
  returned: when the program ran
  type: int
logs:
  description: The last 3000 lines of each of the installer's eight newest logs, by path.
  returned: when the installer failed
  type: dict
reboot_required:
  description: Whether the exit code is among O(reboot_codes).
  returned: always
  type: bool
"""
