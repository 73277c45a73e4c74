"""debuglab explain"""

import argparse
import difflib
import sys

from ...module_utils.causes import find_cause
from ..catalogue import catalogue
from ..errors import UserError
from ..report.text import labelled
from . import ALL_WELL, say

_MOST_BYTES = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "text", nargs="+", metavar="TEXT", help="a check id or an error; - reads standard input"
    )


def run(arguments: argparse.Namespace) -> int:
    text = " ".join(arguments.text).strip()
    if text == "-":
        pasted = sys.stdin.buffer.read(_MOST_BYTES + 1)
        if len(pasted) > _MOST_BYTES:
            raise UserError("that is more than 1 MiB; paste only the lines around the error")
        text = pasted.decode(errors="replace").replace("\0", "").strip()
    listed = {check.id: check for check in catalogue()}
    if check := listed.get(text.lower()):
        title, why, remedy = f"{check.id} ({', '.join(check.systems)})", check.why, check.remedy
    elif cause := find_cause(text):
        title, why, remedy = cause.id.replace("_", " "), cause.meaning, cause.remedy
    else:
        near = difflib.get_close_matches(text.lower()[:100], listed, 1)
        hint = f"Did you mean {near[0]}?" if near else "`debuglab checks` lists the ids."
        raise UserError(f"that is neither a check id nor an error that debuglab knows. {hint}")
    say("\n".join([title, *labelled("cause", why), *labelled("remedy", remedy)]))
    return ALL_WELL
