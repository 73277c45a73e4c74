"""The `debuglab` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(arguments) -> exit code`. Only
the chosen one is imported: the doctor must start quickly, and on Windows, where there is no Ansible.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

ALL_WELL, HAS_FINDINGS, BAD_INPUT = 0, 1, 2

COMMANDS = {
    "doctor": "say why breakpoints would be skipped",
    "try": "run your own program under cuda-gdb: is the breakpoint hit, and where does the GPU fault",
    "connect": "write debugger and IDE settings for one target",
    "explain": "give the cause and remedy of a check id or a pasted error",
    "checks": "list every check",
    "init": "write an inventory and the two entry points, ready to edit",
    "lock": "write or update the exact versions and checksums for an inventory, and show the difference",
    "bundle": "gather all that an inventory needs into one folder, for hosts with no internet",
    "report": "render saved runs again, merge them, compare two, or pack a bug report",
}
# `try` is a Python keyword, so no module can have that name.
_MODULES = {"try": "try_program"}


def version() -> str:
    from importlib import metadata  # slow to import, and few commands need it

    return metadata.version("debuglab-cuda")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *ignored: Any, **also_ignored: Any) -> None:
        say(f"debuglab {version()}")
        parser.exit()


def say(text: str) -> None:
    """Print. A reader that leaves early, as `head` does, changes no exit code."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(argv)
    except ModuleNotFoundError as error:
        print(f"debuglab: this needs {error.name}; install debuglab with its dependencies", file=sys.stderr)
        return BAD_INPUT


def _run(argv: Sequence[str] | None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="debuglab",
        description="Exits 0 when all is well, 1 when it has findings, 2 on input that it cannot use.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            command = importlib.import_module(f".{_MODULES.get(name, name)}", __name__)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except (UserError, OSError) as error:
        print(f"debuglab: {error}", file=sys.stderr)
        return BAD_INPUT
