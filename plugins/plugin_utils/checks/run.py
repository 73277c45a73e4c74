"""Findings about a run itself."""

from .registry import declare

VARIABLES = declare(
    "inventory.variables",
    why="A misspelt or misread variable would be ignored, and the host built wrongly. Nothing was changed.",
    remedy="Correct the inventory; docs/variables.md lists every variable.",
)
REACHABLE = declare(
    "host.reachable",
    why="Nothing is known of a host that can't be surveyed.",
    remedy="Check that it is up, and that Ansible's ping module (win_ping for Windows) reaches it.",
)
FAILED = declare(
    "run.failed",
    why="A task failed, and those after it did not run. Changes that were made before it stay.",
    remedy="Remove the cause and run again: a run finishes what an earlier one began.",
)
HALTED = declare(
    "run.halted",
    why="A rollout ends at its first failure, so that one fault is not given to every host.",
    remedy="Mend that host, or leave it out with --limit, and run again.",
)
