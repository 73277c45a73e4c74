"""Detects whether Slurm's power saving could switch off a drained node while debuglab is changing it."""

from __future__ import annotations

import re
from collections.abc import Callable


def _names(text: str) -> set[str]:
    return set(text.split(",")) - {"", "(null)"}


def _suspends(partitions: set[str], shown_partitions: str, global_time: str) -> bool:
    """Return True if a finite SuspendTime applies to a node in these partitions.

    Slurm uses the longest SuspendTime of the node's partitions, or the global value if no partition sets one.
    """
    rows = re.findall(r"(?m)^PartitionName=(\S+) .* SuspendTime=(\S+)", shown_partitions)
    times = [time for name, time in rows if name in partitions and time != "GLOBAL"]
    return all(time[:1].isdigit() for time in times or [global_time])


def _is_listed(name: str, exempt: str, scontrol: Callable[..., str]) -> bool:
    # Ignore entries such as `nodes:4`. They keep any four usable nodes on, and a drained node is not usable.
    always = re.sub(r".*:\d+,?", "", exempt)
    return bool(_names(always)) and bool({name, "ALL"} & set(scontrol("show", "hostnames", always).split()))


def refusal(name: str, shown_node: str, scontrol: Callable[..., str]) -> str | None:
    config = dict(re.findall(r"(?m)^(Suspend\w+) += (.*)$", scontrol("show", "config")))
    program = config.get("SuspendProgram", "")
    if not _names(program):
        return None
    if "/parallelcluster/" in program:
        return (
            f"AWS ParallelCluster terminates the instance of a drained node, so {name} can't be changed in place. "
            "Put the change into the cluster's image."
        )
    partitions = _names("".join(re.findall(r"(?m)^\s*Partitions=(\S+)", shown_node)))
    shown_partitions = scontrol("--all", "--oneliner", "show", "partition")
    if (
        not _suspends(partitions, shown_partitions, config.get("SuspendTime", ""))
        or partitions & _names(config.get("SuspendExcParts", ""))
        or "DRAIN" in _names(config.get("SuspendExcStates", "").upper())
        or _is_listed(name, config.get("SuspendExcNodes", ""), scontrol)
    ):
        return None
    by_state = ", or DRAIN to SuspendExcStates," if "SuspendExcStates" in config else ""
    return (
        f"Slurm's power saving (SuspendTime) could switch {name} off in the middle of the change. "
        f"Add {name} to SuspendExcNodes{by_state} in slurm.conf, and run `scontrol reconfigure`."
    )
