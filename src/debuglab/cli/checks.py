"""debuglab checks"""

import argparse
import json

from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.text import columns

from . import ALL_WELL, say
from .catalogue import catalogue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with each check's reason and remedy")


def run(arguments: argparse.Namespace) -> int:
    listed = catalogue()
    if arguments.json:
        say(json.dumps({"format": 1, "checks": [check._asdict() for check in listed]}, indent=2))
    else:
        rows = [[check.id, ", ".join(check.systems), check.role or "-"] for check in listed]
        say("\n".join(columns([["CHECK", "SYSTEMS", "REPAIRED BY"], *rows])))
    return ALL_WELL
