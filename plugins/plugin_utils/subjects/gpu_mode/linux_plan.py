"""Plan what the gpu_mode role does on Linux."""

from typing import Any, TypedDict

from ....module_utils.records import GPU_MODE, record_text
from ...core.desired import Desired
from ...core.host import Host
from ...platform.activity import gpu_jobs
from ...platform.linux import files, records
from ...platform.linux.files import FileChanges
from ...platform.linux.systems import is_machine
from .boot import RECORD, boot_files
from .modes import changes, restoring_changes


class Plan(TypedDict):
    """The input of roles/gpu_mode/tasks/linux.yml."""

    files: FileChanges | None
    gpus: list[dict[str, Any]]  # each GPU's uuid and label, and the modes to set on it
    force: bool  # set the modes although nvidia-smi lists processes
    last_files: FileChanges | None


def _lists_only_monitors(desired: Desired, host: Host) -> bool:
    """Return True if nvidia-smi lists processes, but none of them counts as a GPU job.

    The nvidia_gpu module treats every listed process as a job, so it must then be called with `force`.
    """
    return any(gpu.jobs for gpu in host.gpus_seen) and not gpu_jobs(desired, host)


def plan(desired: Desired, host: Host) -> Plan | None:
    if not is_machine(host):
        return None
    is_wanted, recorded = desired.wants("gpu_mode"), records.read(host, GPU_MODE)
    found = recorded["gpus"] if recorded else {}
    rows = [
        {"uuid": uuid, "mode": mode, "value": value} for uuid in found for mode, value in found[uuid].items()
    ]
    gpus: dict[str, dict[str, Any]] = {}
    for change in changes(desired, host) if is_wanted else restoring_changes(host, rows):
        if uuid := change.gpu.uuid:
            gpus.setdefault(uuid, {"uuid": uuid, "label": change.gpu.label})[change.mode] = change.value
            found.setdefault(uuid, {}).setdefault(change.mode, change.state.pending)
    record = {RECORD: record_text({"gpus": found})} if is_wanted and gpus else {}
    return {
        "files": files.changes({**record, **boot_files(desired, host)}, host),
        "gpus": list(gpus.values()),
        "force": desired["debuglab_interrupt_jobs"] or _lists_only_monitors(desired, host),
        "last_files": files.changes({} if is_wanted else {RECORD: None}, host),
    }
