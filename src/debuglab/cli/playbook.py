"""What the commands that run one of our playbooks share."""

import argparse
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from . import ALL_WELL, BAD_INPUT


def add_ansible_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-i", "--inventory", action="append", default=[], help="as for ansible-playbook")
    parser.add_argument("-l", "--limit", help="only these hosts; the lock keeps its others")
    parser.add_argument("-e", "--extra-vars", action="append", default=[], help="as for ansible-playbook")
    parser.add_argument("-K", "--ask-become-pass", action="store_true", help="ask for sudo's password")
    parser.add_argument("-J", "--ask-vault-pass", action="store_true", help="ask for the Vault's password")
    parser.add_argument(
        "--lock", type=Path, metavar="FILE", help="by default debuglab_lock, or debuglab.lock"
    )


def run_playbook(name: str, arguments: argparse.Namespace, **paths: Path | None) -> int:
    if sys.platform == "win32":
        raise UserError("this needs Ansible, which does not run on Windows; use WSL")
    if not importlib.util.find_spec("ansible"):
        raise UserError("this needs Ansible; install debuglab with its dependencies")
    given = {key: str(path) for key, path in {"debuglab_lock": arguments.lock, **paths}.items() if path}
    argv = [sys.executable, "-m", "ansible.cli.playbook", f"debuglab.cuda.{name}"]
    argv += [f"--inventory={source}" for source in arguments.inventory]
    argv += [f"--extra-vars={text}" for text in (*arguments.extra_vars, json.dumps(given))]
    argv += [f"--limit={arguments.limit}"] * bool(arguments.limit)
    argv += ["--ask-become-pass"] * arguments.ask_become_pass + [
        "--ask-vault-pass"
    ] * arguments.ask_vault_pass
    return BAD_INPUT if subprocess.run(argv, check=False).returncode else ALL_WELL
