"""The `debuglab lock` command writes the lock file of an inventory."""

import argparse

from .playbook import add_ansible_arguments, run_playbook

add_arguments = add_ansible_arguments


def run(arguments: argparse.Namespace) -> int:
    return run_playbook("lock", arguments)
