"""Remedies that are commands."""

import shlex
from collections.abc import Sequence


class Command(str):
    """A remedy that runs one of our playbooks. A report adds the run's options and the hosts to it."""

    __slots__ = ()


def playbook(*arguments: str) -> Command:
    return Command(shlex.join(["ansible-playbook", *arguments]))


def aimed_at(command: Sequence[str], hosts: str) -> str:
    return shlex.join([*command, "--limit", hosts])


def gpu_option(indexes: Sequence[str] = ()) -> str:
    """nvidia-smi's, for use in a remedy. A finding about GPUs fills in their indexes."""
    return f"-i {','.join(indexes) or 'INDEX'}"
