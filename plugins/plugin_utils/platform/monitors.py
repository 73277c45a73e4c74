"""What is always there and is no work: the known monitors, and what the inventory names."""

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
    # At a terminal
    "nvidia-smi",
    "nvtop",
    "nvitop",
    "gpustat",
    # For Prometheus
    "nvidia_gpu_exporter",
    "node_exporter",
    "prometheus-node-exporter",
)
# Sites and Helm charts add a prefix or a suffix to these.
_EXPORTERS_CONTAINERS = tuple(
    f"*{name.replace('-', dash)}*"
    for name in ("dcgm-exporter", "nvidia-gpu-exporter", "node-exporter")
    for dash in "-_"
)
# They only start a container's real program, and wait for it.
_LAUNCHERS = ("sh", "bash", "dash", "tini", "dumb-init", "docker-init", "catatonit")
_KERNELS_NAME_BYTES = 15


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(
        re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.IGNORECASE)
        for pattern in patterns
    )


def is_monitor(desired: Desired, program: str) -> bool:
    patterns = [*_MONITORS, *desired["debuglab_not_work"]]
    if len(program.encode()) == _KERNELS_NAME_BYTES:  # the kernel may have cut it short
        patterns += [pattern.partition("*")[0][: len(program)] for pattern in patterns]
    return _matches(program, patterns)


def _is_in(process: Process, containers: Iterable[str]) -> bool:
    return any(_matches(name, containers) for name in process.container_names)


def is_in_named_container(desired: Desired, process: Process) -> bool:
    return _is_in(process, desired["debuglab_not_work"])


def is_in_exporters_container(process: Process) -> bool:
    """That excuses the container and its open devices, but no job that somebody starts in it."""
    return _is_in(process, _EXPORTERS_CONTAINERS)


def is_not_work(desired: Desired, process: Process) -> bool:
    return is_monitor(desired, process.name) or is_in_named_container(desired, process)


def are_only_monitors(desired: Desired, parents: Iterable[str], childless: Iterable[str]) -> bool:
    """For the names of all that runs in a container."""
    programs = [*(name for name in parents if name not in _LAUNCHERS), *childless]
    return bool(programs) and all(is_monitor(desired, name) for name in programs)
