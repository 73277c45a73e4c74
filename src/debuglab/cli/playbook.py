"""Run a playbook of the collection, for `debuglab lock` and `debuglab bundle`."""

import argparse
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from . import ALL_WELL, BAD_INPUT, FULL_INSTALL


def add_ansible_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-i", "--inventory", action="append", default=[], help="the inventory, as for ansible-playbook"
    )
    parser.add_argument(
        "-l", "--limit", help="use only these hosts; the entries of other hosts stay in the lock file"
    )
    parser.add_argument(
        "-e", "--extra-vars", action="append", default=[], help="set variables, as for ansible-playbook"
    )
    parser.add_argument("-K", "--ask-become-pass", action="store_true", help="ask for the sudo password")
    parser.add_argument(
        "-J", "--ask-vault-pass", action="store_true", help="ask for the Ansible Vault password"
    )
    parser.add_argument(
        "--lock",
        type=Path,
        metavar="FILE",
        help="the lock file (default: the variable debuglab_lock, or else debuglab.lock)",
    )


def how_to_get_ansible() -> str | None:
    """Return advice for a user who has no Ansible, or None if Ansible is installed."""
    if sys.platform == "win32":
        return "Ansible does not run on Windows. Install debuglab in WSL or on a Linux machine."
    return None if importlib.util.find_spec("ansible") else f"Ansible is not installed. {FULL_INSTALL}"


def run_playbook(name: str, arguments: argparse.Namespace, **paths: Path | None) -> int:
    if advice := how_to_get_ansible():
        raise UserError(f"`debuglab {name}` runs an Ansible playbook. {advice}")
    given = {key: str(path) for key, path in {"debuglab_lock": arguments.lock, **paths}.items() if path}
    argv = [sys.executable, "-m", "ansible.cli.playbook", f"debuglab.cuda.{name}"]
    argv += [f"--inventory={source}" for source in arguments.inventory]
    argv += [f"--extra-vars={text}" for text in (*arguments.extra_vars, json.dumps(given))]
    argv += [f"--limit={arguments.limit}"] * bool(arguments.limit)
    argv += ["--ask-become-pass"] * arguments.ask_become_pass + [
        "--ask-vault-pass"
    ] * arguments.ask_vault_pass
    return BAD_INPUT if subprocess.run(argv, check=False).returncode else ALL_WELL
