"""Describe one working host as inventory variables."""

import json
import re
from dataclasses import replace
from typing import Any

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.host import Host
from ..plugin_utils.core.redaction import redact
from ..plugin_utils.platform.linux.systems import find_platform
from ..plugin_utils.rebuild.snapshot.describe import describe, surveyed_variables
from ..plugin_utils.rebuild.snapshot.not_kept import settings_on
from ..plugin_utils.rebuild.snapshot.remarks import remarks_on
from ..plugin_utils.run.action import Action
from ..plugin_utils.run.ansible_api import command_line_option
from ..plugin_utils.run.variables import resolve
from ..plugin_utils.subjects.driver.snapshot import PACKAGED_FILES
from ..plugin_utils.subjects.registry import SUBJECTS, all_options
from ..plugin_utils.subjects.scope import for_host, is_skipped

# These variables say how to reach the host. None of them holds a password, a token or a private key.
_CONNECTION = re.compile(
    r"ansible_(host|port|user|connection|shell_type|python_interpreter|become|become_(method|user)"
    r"|(ssh|scp|sftp)_executable|ssh_private_key_file|control_path_dir"
    r"|winrm_(transport|scheme|path|server_cert_validation|ca_trust_path|\w+_timeout\w*))"
)
# A jump host's command line can hold a password too.
_MAY_BE_SECRET = re.compile(r"ansible_(\w+_args|\w*pass(word|phrase)?|(ssh_)?private_key)")
# These variables are copied from the inventory, because a survey can't show them.
_COPIED = re.compile(
    r"debuglab_(?!state$|snapshot_|lock$|bundle$|foreign_)\w+|verify_(?!gpu_count$)\w+|nsight_monitor_(?!state$)\w+"
    r"|\w+_(installer|checksum|components|channel|prefix|path|offline|module_options|fabric_manager|proof_image)"
    r"|\w+_(managed|exclusive|product_line|vse_version)"
)


class ActionModule(Action):
    FOLLOWS_LOCK = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        options, given = all_options(), self.desired()
        carried = {
            name: given[name]
            for name in self.task_vars
            if name in options
            and _COPIED.fullmatch(name)
            and not options[name].get("no_log")
            # An empty value means that the variable is not set.
            and self.variable(name) not in (None, "")
        }

        def desired_by(variables: dict[str, Any]) -> Desired:
            return resolve(variables, variables.get, given.is_controller)

        # These variables make the survey run every probe.
        asked = {name: value for subject in SUBJECTS for name, value in subject.snapshot_variables.items()}
        enabled = {name: value for name, value in carried.items() if value or not name.endswith("_managed")}
        everything = desired_by({**enabled, **asked, "debuglab_profile": "debug_host"})
        host = self.survey(replace(everything, values={**everything.values, "nsight_source": "conda"}))
        packaged = self._packaged_files(everything, host)
        host = Host({**host.survey, PACKAGED_FILES: packaged}, host.time)
        # A host that the playbooks skip must get no profile, so that they also skip it with the snapshot.
        has_nothing = is_skipped(for_host(given, host), host)
        variables = carried if has_nothing else describe(everything, host, carried, desired_by)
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
            "remarks": self.clean(
                remarks_on(desired_by(variables), host, surveyed_variables(everything, host), packaged)
            ),
        }

    def _packaged_files(self, desired: Desired, host: Host) -> list[str]:
        """Return the files with GPU-related settings that a package installed and nobody has edited."""
        paths = sorted({seen.file for seen in settings_on(host) if seen.file.startswith("/")})
        asked = {"paths": paths, "timeout": desired["verify_command_timeout"]}
        return list(self.call("packaged_files", asked)["paths"]) if paths and find_platform(host) else []

    def _set_by_inventory(self) -> list[str]:
        """Return the names of this host's variables in Ansible's `hostvars`.

        `task_vars` is not used directly, because it also contains defaults that Ansible added.
        """
        return list(self.task_vars["hostvars"][self.host_name].keys())


def _from_command_line() -> dict[str, Any]:
    """Return --become, --user and --private-key as variables, so that the snapshot can reach its hosts."""
    variables = {
        "ansible_become": command_line_option("become"),
        "ansible_user": command_line_option("remote_user"),
        "ansible_ssh_private_key_file": command_line_option("private_key_file"),
    }
    return {name: value for name, value in variables.items() if value}
