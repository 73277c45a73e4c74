"""The `debuglab bundle` command downloads packages for hosts that have no internet access."""

import argparse
from pathlib import Path

from .playbook import add_ansible_arguments, run_playbook


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="the folder to write to (default: the variable debuglab_bundle, or else ./bundle)",
    )
    add_ansible_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_playbook("bundle", arguments, debuglab_bundle=arguments.folder)
