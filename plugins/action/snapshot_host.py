"""Describe one working host as inventory variables."""

import json
import re
from dataclasses import replace
from typing import Any

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.redaction import redact
from ..plugin_utils.rebuild.snapshot.describe import describe
from ..plugin_utils.rebuild.snapshot.waivers import vital_faults
from ..plugin_utils.run.action import Action
from ..plugin_utils.run.ansible_api import command_line_option
from ..plugin_utils.run.variables import resolve
from ..plugin_utils.subjects.registry import SUBJECTS, all_options

# How the host is reached. No password, token or key's text is among them.
_CONNECTION = re.compile(
    r"ansible_(host|port|user|connection|shell_type|python_interpreter|become|become_(method|user)"
    r"|(ssh|scp|sftp)_executable|ssh_private_key_file|control_path_dir"
    r"|winrm_(transport|scheme|path|server_cert_validation|ca_trust_path|\w+_timeout\w*))"
)
# A jump host's command line can hold a password too.
_MAY_BE_SECRET = re.compile(r"ansible_(\w+_args|\w*pass(word|phrase)?|(ssh_)?private_key)")
# Choices and addresses that a survey can't show.
_CARRIED = re.compile(
    r"debuglab_(?!profile$|state$|snapshot_|lock$|bundle$|foreign_)\w+|verify_(?!gpu_count$)\w+|nsight_monitor_(?!managed$|state$)\w+"
    r"|\w+_(installer|checksum|components|channel|prefix|path|offline|module_options|fabric_manager|proof_image)"
)


class ActionModule(Action):
    FOLLOWS_LOCK = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        options, given = all_options(), self.desired()
        carried = {
            name: given[name]
            for name in self.task_vars
            if name in options and _CARRIED.fullmatch(name) and not options[name].get("no_log")
        }

        def desired_by(variables: dict[str, Any]) -> Desired:
            return resolve(variables, variables.get, given.is_controller)

        # This asks for every probe.
        asked = {name: value for subject in SUBJECTS for name, value in subject.snapshot_asks.items()}
        everything = desired_by({**carried, **asked, "debuglab_profile": "debug_host"})
        host = self.survey(replace(everything, values={**everything.values, "nsight_source": "conda"}))
        variables = describe(everything, host, carried, desired_by)
        connection = _from_command_line() | {
            name: self.variable(name) for name in self._set_by_inventory() if _CONNECTION.fullmatch(name)
        }
        with_secret = [
            name for name, value in variables.items() if redact(json.dumps(value)) != json.dumps(value)
        ]
        with_secret += [name for name in self.task_vars if options.get(name, {}).get("no_log")]
        with_secret += filter(_MAY_BE_SECRET.fullmatch, self._set_by_inventory())
        return {
            "variables": {k: v for k, v in (connection | variables).items() if k not in with_secret},
            "left_out": with_secret,
            "faults": vital_faults(desired_by(variables), host),
        }

    def _set_by_inventory(self) -> list[str]:
        """Ansible adds its own guesses to the task's variables; hostvars has none of them."""
        return list(self.task_vars["hostvars"][self.host_name].keys())


def _from_command_line() -> dict[str, Any]:
    """--become, --user and --private-key: without them the snapshot could not reach or change its hosts."""
    variables = {
        "ansible_become": command_line_option("become"),
        "ansible_user": command_line_option("remote_user"),
        "ansible_ssh_private_key_file": command_line_option("private_key_file"),
    }
    return {name: value for name, value in variables.items() if value}
