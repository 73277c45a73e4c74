"""Build the commands that a report suggests as the fix for a finding."""

import shlex
from collections.abc import Sequence


class Command(str):
    """A remedy that is a command to run a debuglab playbook. The report adds the run's options and --limit."""

    __slots__ = ()


def playbook(*arguments: str) -> Command:
    return Command(shlex.join(["ansible-playbook", *arguments]))


def with_limit(command: Sequence[str], hosts: str) -> str:
    return shlex.join([*command, "--limit", hosts])


def gpu_option(indexes: Sequence[str] = ()) -> str:
    """Return nvidia-smi's `-i` option for the text of a remedy.

    Without indexes, return `-i INDEX`. `Check.complete` later replaces INDEX with the finding's GPU indexes.
    """
    return f"-i {','.join(indexes) or 'INDEX'}"
