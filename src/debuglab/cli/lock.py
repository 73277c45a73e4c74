"""The `debuglab lock` command writes an inventory's lock file, which pins the versions to install."""

import argparse

from .playbook import add_ansible_arguments, run_playbook

add_arguments = add_ansible_arguments


def run(arguments: argparse.Namespace) -> int:
    return run_playbook("lock", arguments)
