"""What defers a change that is otherwise due."""

from ...core.check import EVERYTHING, REBOOT, Findings, blocked, guard, pending
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Finding, Kind
from ...core.host import Host, SmiRun
from ...core.subject import roles_needing_root
from ...platform.activity import gpu_jobs, other_users, require_all_gpus_seen


@guard(
    "gpu.idle",
    kind=Kind.BUSY,
    stops=(Effect.DISTURBS_JOBS,),
    why="Changing the driver or a GPU's mode, or removing a toolkit, would end or disturb the jobs on the GPU.",
    remedy="Run again when the jobs have ended, or wait for them with debuglab_wait. "
    "To end them instead, set debuglab_interrupt_jobs: true. If one is only a monitor, name it in debuglab_not_work.",
)
def gpu_idle(desired: Desired, host: Host) -> Findings:
    if desired["debuglab_interrupt_jobs"]:
        return
    if jobs := gpu_jobs(desired, host):
        yield blocked("no job on a GPU", jobs)
    else:
        require_all_gpus_seen(host)


def _in_the_way_of_a_reboot(desired: Desired, host: Host) -> list[str]:
    if desired["debuglab_reboot"] != "if_idle" or desired.is_controller:
        return []
    if not (users := gpu_jobs(desired, host) + other_users(desired, host)):
        require_all_gpus_seen(host)
    return users


@guard(
    "reboot.allowed",
    kind=Kind.BUSY,
    stops=(REBOOT,),
    why="A repair takes effect at the next reboot, which would end jobs and log people out.",
    remedy="Reboot the host when it suits, or set debuglab_reboot to if_idle or always.",
)
def reboot_allowed(desired: Desired, host: Host) -> Findings:
    def deferred(reasons: list[str], remedy: str) -> Finding:
        return pending("a reboot", reasons, remedy, found=f"deferred: {'; '.join(reasons)}")

    if desired.is_controller:
        yield deferred(["this machine runs Ansible"], "Reboot it yourself, then run again.")
    elif host.system.environment in ("container", "wsl"):
        yield deferred([host.system.environment], "Restart it from outside.")
    elif desired["debuglab_reboot"] == "never":
        yield deferred(
            ["debuglab_reboot is never, or the tag reboot is skipped"], "Reboot the host, then run again."
        )
    elif users := _in_the_way_of_a_reboot(desired, host):
        remedy = "Run again when the host is idle, or set debuglab_reboot: always."
        yield deferred(users, remedy)


@guard(
    "reboot.possible",
    kind=Kind.BUSY,
    stops=(Effect.REPLACES_DRIVER,),
    why="CUDA fails from a change of driver until the reboot, so the change is begun only if the reboot can follow.",
    remedy="Run again when the host is idle, or wait for that with debuglab_wait. "
    "Or set debuglab_reboot to always, or to never if you will reboot the host yourself.",
)
def reboot_possible(desired: Desired, host: Host) -> Findings:
    if not desired["debuglab_interrupt_jobs"] and gpu_jobs(desired, host):
        return  # gpu.idle says so
    # Where CUDA does not work now, the change takes nothing from anybody.
    if host.read(SmiRun).smi and (users := _in_the_way_of_a_reboot(desired, host)):
        yield blocked("a host that may be rebooted", users)


@guard(
    "host.privileged",
    stops=(EVERYTHING,),
    why="Only the conda source of the toolkit and the tools can be installed without root.",
    remedy="Pass --become, or set ansible_become: true. On Windows, connect as an administrator.",
)
def host_privileged(desired: Desired, host: Host) -> Findings:
    if roles_needing_root(desired, host.family) and not host.system.privileged:
        yield blocked("root, or an administrator", f"connected as {host.system.user}")
