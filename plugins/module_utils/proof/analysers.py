"""Test Compute Sanitizer and Nsight Compute: run each tool on the test program, and check its output."""

from __future__ import annotations

import csv
import re

from ..profiling_rights import LAUNCHER
from . import program
from .bench import Bench, Failure, certain_failure, fresh_seed
from .results import FAULT_MISSED

METRIC = "smsp__threads_launched.sum"
# Without --clock-control none, Nsight Compute locks the GPU's clocks, which affects other users of the host.
NCU_OPTIONS = ("--clock-control", "none", "--csv", "--metrics", METRIC)


def sanitizer(bench: Bench, binary: str) -> tuple[str, str]:
    __, output = bench.run("sanitize", bench.tools["compute-sanitizer"], binary, "fault", str(fresh_seed()))
    return read_sanitizer(output), output


def read_sanitizer(output: str) -> str:
    if re.search(r"Invalid __global__ write of size 4.*\n.*\boverrun\b", output):
        return "found the planted out-of-bounds write"
    if "ERROR SUMMARY: 0 errors" in output:
        raise certain_failure("sanitize", output, FAULT_MISSED)
    raise Failure("sanitize", output)


def counters(bench: Bench, binary: str) -> tuple[str, str]:
    ncu = [str(LAUNCHER), bench.tools["ncu"]] if bench.group and LAUNCHER.exists() else [bench.tools["ncu"]]
    __, output = bench.run("profile", *ncu, *NCU_OPTIONS, binary, "run", str(fresh_seed()))
    return read_counters(output), output


def read_counters(output: str) -> str:
    rows = csv.reader(line for line in output.splitlines() if line.startswith('"'))
    if [row[-1] for row in rows if METRIC in row] != [str(program.LANES)]:
        raise Failure("profile", output)
    return f"counted the kernel's {program.LANES} threads"
