"""Finds ordering cycles between debuglab's systemd units and the host's units, using `systemd-analyze verify`."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import process
from ..unit_text import without_orderings
from .context import Context
from .files import text_of

UNITS = Path("/etc/systemd/system")
OwnUnit = Mapping[str, Any]  # a unit of debuglab, with the keys name, text and wanted_by


def parse_cycles(output: str) -> list[list[str]]:
    """Return the unit names of each ordering cycle in the output of systemd-analyze.

    Older systemd releases print one line for each unit of a cycle. Newer systemd releases print a whole cycle on one
    line.
    """
    cycles: list[list[str]] = []
    for kind, jobs in re.findall(r"Found (ordering cycle|dependency on)(.*)", output):
        if kind == "ordering cycle":
            cycles.append([])
        if cycles:
            cycles[-1] += re.findall(r"(\S+)/[a-z-]+", jobs)
    return cycles


def _cycles(context: Context, trial: Sequence[OwnUnit], left_out: Mapping[str, list[str]]) -> list[list[str]]:
    """Return the ordering cycles that the next boot would have if the units in `trial` were enabled."""
    with tempfile.TemporaryDirectory(prefix="debuglab-") as scratch:
        for unit in trial:
            file = Path(scratch, unit["name"])
            file.write_text(without_orderings(unit["text"], left_out[file.name]), encoding="utf-8")
            for other in unit["wanted_by"]:
                Path(scratch, f"{other}.wants").mkdir(exist_ok=True)
                Path(scratch, f"{other}.wants", file.name).symlink_to(file)
        env = process.environment()
        # An empty last entry in SYSTEMD_UNIT_PATH makes systemd also search its usual folders.
        env["SYSTEMD_UNIT_PATH"] = f"{scratch}:{env.get('SYSTEMD_UNIT_PATH', '')}"
        env.update(SYSTEMD_LOG_TARGET="console", SYSTEMD_LOG_LEVEL="info", TMPDIR=scratch)
        # systemd-analyze also reads units from the current folder. Its exit code does not show whether there is a
        # cycle.
        argv = ["systemd-analyze", "verify", "--man=no", "default.target"]
        rc, output = process.run(argv, context.timeout, env, cwd=Path(scratch))
    if rc is None:
        raise TimeoutError(f"systemd-analyze gave no answer in {context.timeout:g} s")
    return parse_cycles(output)


def _ordering_to_remove(
    units: Sequence[OwnUnit], cycle: list[str], left_out: Mapping[str, list[str]]
) -> tuple[str, str] | None:
    """Return a debuglab unit in the cycle, and the name to remove from its After= or Before= to break the cycle.

    After= entries are removed first, because other units rely on debuglab's Before= entries.
    """
    own_names = {unit["name"] for unit in units}
    for key in ("After", "Before"):
        for unit in (unit for unit in units if unit["name"] in cycle):
            for name in " ".join(re.findall(rf"(?m)^{key}=(.*)", unit["text"])).split():
                if name in cycle and name not in own_names and name not in left_out[unit["name"]]:
                    return unit["name"], name
    return None


def orderings(context: Context) -> dict[str, Any]:
    units: Sequence[OwnUnit] = context.options.get("own_units", ())
    if not (units and shutil.which("systemd-analyze", path=process.search_path())):
        return {}
    left_out: dict[str, list[str]] = {unit["name"]: [] for unit in units}
    installed = [text_of(UNITS / unit["name"]) for unit in units]
    now = _cycles(context, (), left_out) if any(installed) else []
    is_as_tried = all(
        text == unit["text"]
        and all((UNITS / f"{other}.wants" / unit["name"]).exists() for other in unit["wanted_by"])
        for text, unit in zip(installed, units)
    )
    tried = now if is_as_tried else _cycles(context, units, left_out)
    while found := next(filter(None, (_ordering_to_remove(units, cycle, left_out) for cycle in tried)), None):
        left_out[found[0]].append(found[1])
        tried = _cycles(context, units, left_out)
        # One cycle can hide another, because systemd breaks the first cycle by dropping a unit that is in both.
        now = now + tried if is_as_tried else now
    # Restore each ordering whose removal is no longer needed. systemd visits units in random order, so a later
    # removal may have broken the same cycle as an earlier removal.
    for name, others in left_out.items():
        for other in others[:-1]:
            fewer = {**left_out, name: [kept for kept in others if kept != other]}
            if not any(name in cycle for cycle in _cycles(context, units, fewer)):
                others.remove(other)
    return {
        name: {
            "cycle": next((cycle for cycle in now if name in cycle), []),
            "left_out": sorted(names),
            "remaining_cycle": next((cycle for cycle in tried if name in cycle), []),
        }
        for name, names in left_out.items()
    }
