"""Find the users, jobs and containers that use a host, and report when debuglab could not see them all."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from ...module_utils.gpu_modes import bus_address
from ...module_utils.shapes import load
from ..core.desired import Desired
from ..core.host import Host, Logins, PciBus, SmiRun, Unobserved
from ..core.process import Process
from ..core.smi import Gpu
from . import monitors


@dataclass(frozen=True)
class GpuContainer:
    first: Process
    parents: tuple[str, ...]  # the names of the container's processes that have child processes
    childless: tuple[str, ...]


@dataclass(frozen=True)
class Inhibitor:
    label: str
    process: Process | None


@dataclass(frozen=True)
class Activity:
    PROBE: ClassVar[str] = "activity"
    work: tuple[Process, ...] = ()  # terminal multiplexers, batch jobs, and programs that are computing
    gpu_containers: tuple[GpuContainer, ...] = ()
    inhibitors: tuple[Inhibitor, ...] = ()
    scheduler_agents: tuple[str, ...] = ()
    is_booting: bool = False
    slurm_users: tuple[str, ...] = ()  # the users who have a Slurm job on this node
    slurm_started: int | None = None  # the start time of the oldest Slurm job on this node

    @classmethod
    def parse(cls, raw: Any) -> Self:
        slurm = raw.get("slurm_jobs", {})
        return cls(
            tuple(load(list[Process], raw["work"])),
            tuple(
                GpuContainer(
                    load(Process, row), tuple(row.get("parents", ())), tuple(row.get("childless", ()))
                )
                for row in raw["gpu_containers"]
            ),
            tuple(
                Inhibitor(
                    f"{row['who']} ({row['why']})",
                    load(Process, row["process"]) if row.get("process") else None,
                )
                for row in raw["inhibitors"]
            ),
            tuple(raw["scheduler_agents"]),
            raw["is_booting"],
            tuple(slurm.get("users", ())),
            slurm.get("first_started"),
        )


def activity_of(host: Host) -> Activity:
    """Return the work that runs on the host, or an empty result on Windows.

    debuglab does not collect this data on Windows, because a user's programs on Windows end when the user logs off.
    """
    return host.read(Activity) if host.family == "linux" else Activity()


def _drained_by(desired: Desired) -> str:
    return str(desired["debuglab_scheduler"]) if desired.as_if_drained else "none"


def _ends_with_drain(desired: Desired, host: Host, process: Process) -> bool:
    container = process.container
    if _drained_by(desired) == "kubernetes":
        return bool(container and container.is_pod)
    if _drained_by(desired) == "slurm":
        activity = activity_of(host)
        # The container engine starts a job's containers, so they are not child processes of the job. Only their start
        # time connects them to the job.
        since = activity.slurm_started
        started_after_job = container is not None and since is not None and container.started >= since
        return process.in_slurm_job or process.user in activity.slurm_users or started_after_job
    return False


def _is_work(desired: Desired, host: Host, process: Process) -> bool:
    return not (monitors.is_not_work(desired, process) or _ends_with_drain(desired, host, process))


def jobs_on(desired: Desired, host: Host, gpu: Gpu) -> list[str]:
    """Return a description of each compute job on the GPU, including the job's owner."""
    if gpu.has_hidden_job:
        return [f"a job outside this container or account ({gpu.memory_used_mib} MiB)"]
    seen, jobs = host.read(SmiRun).processes, []
    for job in gpu.jobs:
        process = seen.get(job.pid, Process(job.pid, job.name, "owner unseen"))
        # For a script, nvidia-smi reports the interpreter's name and Linux reports the script's name. The process is
        # not a job if either name is that of a monitoring tool or is in debuglab_not_work.
        listed = replace(process, name=job.name)
        if _is_work(desired, host, process) and _is_work(desired, host, listed):
            jobs.append(str(listed))
    return jobs


def _holder_key(host: Host, holder: Process) -> str:
    key = f"{host.system.boot_id}/{holder.pid}/{holder.started}"
    return f"{key}/context" if holder.has_context else key


def idle_holders(host: Host) -> frozenset[str]:
    """Return a key for each process that has a GPU device open but runs no job according to nvidia-smi.

    The keys are for `Desired.idle_holders`. If such a process later creates a CUDA context, its key changes, and the
    process counts as a job again.
    """
    run = host.read(SmiRun)
    if not run.smi:
        return frozenset()
    jobs = {job.pid for gpu in run.smi.gpus for job in gpu.jobs}
    is_list_complete = not any(gpu.hides_processes or gpu.has_hidden_job for gpu in run.smi.gpus)
    return frozenset(
        _holder_key(host, state)
        for holder in run.holders or ()
        if holder.started is not None
        and holder.pid not in jobs
        and (is_list_complete or not holder.has_context)
        for state in (holder, replace(holder, has_context=False))
    )


def _unlisted_jobs(run: SmiRun) -> list[Process]:
    """Return the processes that may run GPU jobs although nvidia-smi does not list them.

    Jobs keep running when nvidia-smi can no longer talk to the driver. So if nvidia-smi fails, any process that has a
    GPU device open may be a job.
    """
    holders = list(run.holders or ())
    if not run.smi:
        return holders
    # With some GPU faults, nvidia-smi exits with an error but still prints its output.
    return [holder for holder in holders if run.rc != 0 and holder.has_context is not False]


def gpu_jobs(desired: Desired, host: Host) -> list[str]:
    run = host.read(SmiRun)
    gpus = run.smi.gpus if run.smi else ()
    return [f"GPU {gpu.index}: {job}" for gpu in gpus for job in jobs_on(desired, host, gpu)] or [
        str(holder)
        for holder in _unlisted_jobs(run)
        if _is_work(desired, host, holder)
        and _holder_key(host, holder) not in desired.idle_holders
        and (holder.has_context or not monitors.is_in_exporters_container(holder))
    ]


def require_all_gpus_seen(host: Host) -> None:
    run, unseen = host.read(SmiRun), []
    if run.smi:
        unseen += [
            f"the processes of {gpu.label} are not listed" for gpu in run.smi.gpus if gpu.hides_processes
        ]
        listed = {bus_address(gpu.bus_id) for gpu in run.smi.gpus}
        # Inside a container, nvidia-smi lists only the GPUs that were assigned to the container.
        on_bus = host.read(PciBus).gpus if host.system.environment == "machine" else ()
        lost = [
            gpu.bus_id for gpu in on_bus if gpu.driver == "nvidia" and bus_address(gpu.bus_id) not in listed
        ]
        unseen += [f"nvidia-smi has lost the GPU at {bus_id}" for bus_id in lost]
    elif run.path and run.holders is None:
        unseen.append("nvidia-smi gave no answer")
    if unseen:
        raise Unobserved(f"{'; '.join(unseen)}, so a running GPU job can't be ruled out")


def _is_busy(desired: Desired, host: Host, container: GpuContainer) -> bool:
    first = container.first
    # A drained Kubernetes node still runs DaemonSet pods, such as the device plugin. A container that the survey
    # could not identify may be such a pod.
    if desired["debuglab_scheduler"] == "kubernetes" and (not first.container or first.container.is_pod):
        return False
    return not (
        monitors.is_in_named_container(desired, first)
        or monitors.is_in_exporters_container(first)
        or monitors.are_only_monitors(desired, container.parents, container.childless)
        or _ends_with_drain(desired, host, first)
    )


def _gpu_containers(desired: Desired, host: Host) -> list[str]:
    busy = (each for each in activity_of(host).gpu_containers if _is_busy(desired, host, each))
    return [f"a container has a GPU: {container.first}" for container in busy]


def blocking_containers(desired: Desired, host: Host) -> list[str]:
    """Return the containers that block a change which removes GPU access from all containers, even idle ones."""
    return [] if desired["debuglab_interrupt_jobs"] else _gpu_containers(desired, host)


def other_users(desired: Desired, host: Host) -> list[str]:
    """Return the logins, programs, containers and shutdown locks that a reboot would end. GPU jobs are not included."""
    activity = activity_of(host)
    drained_users = activity.slurm_users if _drained_by(desired) == "slurm" else ()
    return [
        *(f"{user} is logged in" for user in host.read(Logins).users if user not in drained_users),
        *(f"{work} is running" for work in activity.work if _is_work(desired, host, work)),
        *_gpu_containers(desired, host),
        *(
            f"{inhibitor.label} blocks shutdown"
            for inhibitor in activity.inhibitors
            if not inhibitor.process or _is_work(desired, host, inhibitor.process)
        ),
    ]


def may_reload_systemd(host: Host) -> bool:
    """Return True if `systemctl daemon-reload` is safe, because no job or container uses a GPU.

    A reload removes GPU access from containers that got their GPUs through NVIDIA's runtime hook. Monitoring tools in
    containers would lose GPU access too, so this function counts them as GPU users.
    """
    try:
        require_all_gpus_seen(host)
        run = host.read(SmiRun)
        has_jobs = run.smi and any(gpu.jobs or gpu.has_hidden_job for gpu in run.smi.gpus)
        return not (has_jobs or _unlisted_jobs(run) or activity_of(host).gpu_containers)
    except Unobserved:
        return False
