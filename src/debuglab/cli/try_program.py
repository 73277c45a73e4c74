"""The `debuglab try` command runs the user's program under cuda-gdb."""

import argparse
import re
import sys
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from .findings import show

_A_YEAR = 365 * 86400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--break FILE:LINE] [--timeout SECONDS] [--debugger FILE] [--json] -- COMMAND..."
    add = parser.add_argument
    add(
        "--break",
        dest="location",
        metavar="FILE:LINE",
        help="where to set the breakpoint (default: the first kernel that has debug information)",
    )
    add(
        "--timeout",
        type=float,
        default=_A_YEAR,
        metavar="SECONDS",
        help="stop the program after this many seconds",
    )
    add("--debugger", metavar="FILE", help="the cuda-gdb to use (default: the one on the PATH)")
    add("--json", action="store_true", help="print JSON")
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="your program and its arguments")


def run(arguments: argparse.Namespace) -> int:
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise UserError("give the program to run, for example: debuglab try --break kernel.cu:12 -- ./app")
    named = re.fullmatch(r"([^\0-\x1f]+):([1-9][0-9]{0,8})", (arguments.location or "").strip())
    if arguments.location is not None and not named:
        raise UserError("--break takes a file and a line, as in kernel.cu:12")
    if not 0 < arguments.timeout <= _A_YEAR:
        raise UserError("--timeout takes a number of seconds above 0, and up to a year")
    if sys.platform != "linux":
        raise UserError("cuda-gdb runs only on Linux: run this in WSL, or use Nsight in Visual Studio")
    from ..doctor.live.session import find_debugger
    from ..doctor.live.trial import Location, run_trial
    from ..doctor.live.verdict import Verdict
    from ..doctor.target import this_machine

    location = Location.of(named[1], int(named[2])) if named else None
    trial = run_trial(find_debugger(arguments.debugger), command, location, arguments.timeout)
    return show(Verdict(trial, this_machine()).examination(), Path.cwd(), arguments.json)
