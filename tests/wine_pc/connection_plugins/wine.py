"""Give Ansible's commands, unchanged, to PowerShell 7 for Windows under Wine."""

from pathlib import Path

from ansible.plugins.connection import ConnectionBase

from tests.wine_pc.console import PWSH, run_in_console

DOCUMENTATION = """
name: wine
short_description: Run modules under Wine
description: For tests only. It can't copy files.
author: The debuglab authors
options:
  launcher:
    description: The command that starts a program under Wine.
    type: list
    elements: str
    vars: [{name: wine_launcher}]
  folder:
    description: The folder that Wine shows as the folder C(lab) of its system drive.
    type: str
    vars: [{name: wine_folder}]
"""


class Connection(ConnectionBase):
    transport = "wine"
    module_implementation_preferences = (".ps1", ".exe", "")
    allow_executable = False
    has_pipelining = always_pipeline_modules = True
    _shell_type = "cmd"

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        # ansible-core 2.19 always names Windows PowerShell as the program.
        command_line = f"{PWSH} {cmd.partition(' ')[2]}"
        folder = Path(self.get_option("folder"))
        return run_in_console(self.get_option("launcher"), folder, command_line, in_data or b"")

    def put_file(self, in_path, out_path):
        raise NotImplementedError

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError

    def close(self):
        pass
