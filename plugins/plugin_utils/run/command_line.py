"""What a repair command takes over from this run's command line. Without it, the repair would want another state."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ..core.desired import describes_state
from ..core.errors import UserError
from ..core.redaction import is_secret_name, scrub
from ..report.commands import Rerun
from ..subjects.registry import all_options
from .ansible_api import command_line_option, default_inventory, variables_in_option

_SWITCHES = {"become": "--become", "ask_pass": "--ask-pass", "become_ask_pass": "--ask-become-pass"}
_SWITCHES |= {"ask_vault_pass": "--ask-vault-pass"}
_WITH_VALUES = {
    "remote_user": "--user",
    "private_key_file": "--private-key",
    "become_user": "--become-user",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "become_password_file": "--become-password-file",
    "connection_password_file": "--connection-password-file",
}
_OF_THE_CONNECTION = re.compile(
    r"ansible_(host|port|user|connection|shell_type|python_interpreter|become|become_(method|user)"
    r"|ssh_private_key_file|winrm_(transport|scheme|server_cert_validation|ca_trust_path))"
)
# Leave to end jobs and log people out is given for one run.
_NOT_TAKEN_OVER = {"debuglab_interrupt_jobs": ("true", "yes", "on", "1"), "debuglab_reboot": ("always",)}
_UNREADABLE = "variables with -e"


def _from_here(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}/")


def _is_public(name: str, value: Any) -> bool:
    """Only a variable that we know is known to be no secret."""
    is_known = name in all_options() or _OF_THE_CONNECTION.fullmatch(name)
    is_secret = all_options().get(name, {}).get("no_log") or is_secret_name(name) or scrub(value) != value
    return bool(is_known) and not is_secret


def _as_option(name: str, value: Any) -> str:
    is_word = isinstance(value, str) and re.fullmatch(r"[\w.,:/+%@-]+", value)
    return f"{name}={value}" if is_word else json.dumps({name: value}, default=str)


def _given(of_the_play: Mapping[str, Any]) -> Iterator[str | Mapping[str, Any]]:
    """Each file's name or set of variables, the weakest first."""
    yield {name: value for name, value in of_the_play.items() if not name.startswith("__debuglab")}
    for text in command_line_option("extra_vars") or ():
        if text.startswith("@"):
            # A pipe, as from `-e @<(…)`, can't be read twice.
            is_lasting = Path(text[1:]).expanduser().is_file() and not text.startswith(("@/dev/", "@/proc/"))
            yield text if is_lasting else {_UNREADABLE: None}
        else:
            try:
                yield variables_in_option(text)
            except yaml.YAMLError:  # it has a tag that only Ansible knows, such as !vault
                yield {_UNREADABLE: None}


def _plain_options() -> Iterator[str]:
    yield from (option for name, option in _SWITCHES.items() if command_line_option(name))
    for name, option in _WITH_VALUES.items():
        given = command_line_option(name) or ()
        for value in [given] if isinstance(given, str) else given:
            yield from (option, _from_here(value))


def rerun_of(sources: Sequence[str], of_the_play: Mapping[str, Any]) -> Rerun:
    is_default = list(sources) == default_inventory() and "ANSIBLE_INVENTORY" not in os.environ
    options = [word for source in (() if is_default else sources) for word in ("-i", _from_here(source))]
    options += _plain_options()
    withheld = []
    for given in _given(of_the_play):
        if isinstance(given, str):
            options += ["-e", given]
            continue
        for name, value in given.items():
            if not _is_public(name, value):
                withheld.append(name)
            elif str(value).strip().lower() not in _NOT_TAKEN_OVER.get(name, ()):
                options += ["-e", _as_option(name, value)]
    return Rerun(options, list(dict.fromkeys(withheld)))


def overriding_variables() -> list[str]:
    """Those of ours that -e sets by name, and that change what the hosts should be like."""
    names = {name for given in _given({}) if not isinstance(given, str) for name in given}
    return sorted(name for name in names if name in all_options() and describes_state(name))


def refuse_empty_choices() -> None:
    """`-e debuglab_reboot=$UNSET` would replace the inventory's choice with the default, which may be less careful."""
    for given in _given({}):
        for name, value in () if isinstance(given, str) else given.items():
            option = all_options().get(name, {})
            if ("choices" in option or option.get("type") == "bool") and value == "":
                raise UserError(
                    f"-e {name}= is empty, and would override the inventory. Give a value, or remove it."
                )
