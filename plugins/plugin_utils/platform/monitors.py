"""Recognize processes that do not make a host busy: known monitoring tools, and the names in debuglab_not_work."""

import re
from collections.abc import Iterable

from ..core.desired import Desired
from ..core.process import Process

_MONITORS = (
    # DCGM and NVSM
    "nv-hostengine",
    "dcgmi",
    "dcgm-exporter",
    "nvsm_*",
    # Interactive tools
    "nvidia-smi",
    "nvtop",
    "nvitop",
    "gpustat",
    # Prometheus exporters
    "nvidia_gpu_exporter",
    "node_exporter",
    "prometheus-node-exporter",
)
# These patterns have wildcards, because administrators and Helm charts add a prefix or suffix to container names.
_EXPORTER_CONTAINERS = tuple(
    f"*{name.replace('-', dash)}*"
    for name in ("dcgm-exporter", "nvidia-gpu-exporter", "node-exporter")
    for dash in "-_"
)
# These programs only start a container's main program and wait for it.
_LAUNCHERS = ("sh", "bash", "dash", "tini", "dumb-init", "docker-init", "catatonit")
_MAX_PROCESS_NAME_BYTES = 15


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(
        re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.IGNORECASE)
        for pattern in patterns
    )


def is_monitor(desired: Desired, program: str) -> bool:
    patterns = [*_MONITORS, *desired["debuglab_not_work"]]
    if len(program.encode()) == _MAX_PROCESS_NAME_BYTES:  # Linux may have truncated the name
        patterns += [pattern.partition("*")[0][: len(program)] for pattern in patterns]
    return _matches(program, patterns)


def _is_in(process: Process, containers: Iterable[str]) -> bool:
    return any(_matches(name, containers) for name in process.container_names)


def is_in_named_container(desired: Desired, process: Process) -> bool:
    return _is_in(process, desired["debuglab_not_work"])


def is_in_exporters_container(process: Process) -> bool:
    """Return True if the process runs in the container of a known Prometheus exporter.

    An exporter's container and its open GPU devices do not make the host busy. A GPU job that runs in an exporter's
    container does make the host busy.
    """
    return _is_in(process, _EXPORTER_CONTAINERS)


def is_not_work(desired: Desired, process: Process) -> bool:
    return is_monitor(desired, process.name) or is_in_named_container(desired, process)


def are_only_monitors(desired: Desired, parents: Iterable[str], childless: Iterable[str]) -> bool:
    """Return True if a container runs only monitoring tools, given the names of all its processes."""
    programs = [*(name for name in parents if name not in _LAUNCHERS), *childless]
    return bool(programs) and all(is_monitor(desired, name) for name in programs)
