"""Checks that postpone a needed change, for example while the host runs GPU jobs or has users logged in."""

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
    remedy="Run again when the jobs have ended, or set debuglab_wait to wait for them. To change the "
    "host anyway, which can end the jobs, set debuglab_interrupt_jobs: true. If a listed process "
    "only monitors the GPU, add its name to debuglab_not_work.",
)
def gpu_idle(desired: Desired, host: Host) -> Findings:
    if desired["debuglab_interrupt_jobs"]:
        return
    if jobs := gpu_jobs(desired, host):
        yield blocked("no job on a GPU", jobs)
    else:
        require_all_gpus_seen(host)


def _reboot_blockers(desired: Desired, host: Host) -> list[str]:
    if desired["debuglab_reboot"] != "if_idle" or desired.is_controller:
        return []
    if not (users := gpu_jobs(desired, host) + other_users(desired, host)):
        require_all_gpus_seen(host)
    return users


@guard(
    "reboot.allowed",
    kind=Kind.BUSY,
    stops=(REBOOT,),
    why="A change takes effect only at the next reboot, and a reboot would end jobs and log users out.",
    remedy="Reboot the host at a convenient time, or set debuglab_reboot to if_idle or always.",
)
def reboot_allowed(desired: Desired, host: Host) -> Findings:
    def deferred(reasons: list[str], remedy: str) -> Finding:
        return pending("a reboot", reasons, remedy, found=f"deferred: {'; '.join(reasons)}")

    if desired.is_controller:
        yield deferred(["this machine runs Ansible"], "Reboot this machine yourself, then run again.")
    elif host.system.environment in ("container", "wsl"):
        yield deferred(
            [host.system.environment], "Restart the container or WSL from the machine that it runs on."
        )
    elif desired["debuglab_reboot"] == "never":
        yield deferred(
            ["debuglab_reboot is never, or the tag reboot is skipped"], "Reboot the host, then run again."
        )
    elif users := _reboot_blockers(desired, host):
        remedy = "Run again when the host is idle, or set debuglab_reboot: always."
        yield deferred(users, remedy)


@guard(
    "reboot.possible",
    kind=Kind.BUSY,
    stops=(Effect.REPLACES_DRIVER,),
    why="After a driver change, CUDA fails until the host is rebooted. So debuglab changes the driver "
    "only if it may reboot the host afterwards.",
    remedy="Run again when the host is idle, or set debuglab_wait to wait until it is. Or set "
    "debuglab_reboot to always, or to never if you will reboot the host yourself.",
)
def reboot_possible(desired: Desired, host: Host) -> Findings:
    if not desired["debuglab_interrupt_jobs"] and gpu_jobs(desired, host):
        return  # the check gpu.idle reports the jobs
    # If nvidia-smi already fails, nobody can use CUDA now, so a driver change does no harm.
    if host.read(SmiRun).smi and (users := _reboot_blockers(desired, host)):
        yield blocked("a host that may be rebooted", users)


@guard(
    "host.privileged",
    stops=(EVERYTHING,),
    why="debuglab needs root or administrator rights to change a host. Without root, debuglab can only "
    "install the CUDA toolkit and the debugging tools from conda.",
    remedy="Pass --become, or set ansible_become: true. On Windows, connect as an administrator.",
)
def host_privileged(desired: Desired, host: Host) -> Findings:
    if roles_needing_root(desired, host.family) and not host.system.privileged:
        yield blocked("root, or an administrator", f"connected as {host.system.user}")
