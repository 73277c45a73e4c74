"""Check NVIDIA's optional server services on Linux, and the hold that blocks kernel upgrades."""

from ...core.check import LINUX, CheckFunction, Findings, blocked, check, drift, ok, unknown
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.host import Host
from ...core.version import Version
from ...platform.linux import files
from ...platform.linux.kernel import DriverFiles, Kernels
from . import server_services
from .kernel_hold import KERNEL_HOLD, holds_kernel, kernel_packages
from .linux_package_checks import needs_complete_driver
from .server_services import DCGM, IMEX, PERSISTENCED, Daemon, Services

_WHY = {
    PERSISTENCED: "The persistence daemon keeps the GPUs initialised while no program uses them, so that CUDA "
    "programs start quickly.",
    IMEX: "Without NVIDIA's IMEX service, GPUs in different nodes can't share memory over NVLink.",
    DCGM: "dcgmi and the monitoring tools that use DCGM need the DCGM host engine (nv-hostengine) to be running.",
}


def _daemon_check(daemon: Daemon) -> CheckFunction:
    @needs_complete_driver
    def runs(desired: Desired, host: Host, version: Version) -> Findings:
        unit, expected = daemon.unit, f"{daemon.service} enabled and running"
        if not unit.wanted_by(desired):
            if daemon.service in server_services.enabled_by_debuglab(host):
                yield drift(
                    f"{daemon.service} as it was before debuglab changed it", "debuglab has enabled it"
                )
            return
        running = host.read(Services).running[daemon.program]
        if unit.overruled_by(True, host):
            yield blocked(expected, "it is masked", f"Run `systemctl unmask {daemon.service}`.")
        elif not daemon.is_installed(host):
            yield drift(expected, "it is not installed")
        elif not unit.after_boot(host):
            yield drift(expected, "it is not enabled")
        elif running is None:
            yield unknown(expected, "other users' processes are hidden", "Run the audit as root.")
        elif running:
            yield ok(expected, "running")
        elif daemon.lacks_configuration(host):
            found = f"there is no {server_services.IMEX_NODES}"
            yield blocked(
                expected,
                found,
                f"Create {server_services.IMEX_NODES}, with one line for the address of each node.",
            )
        elif host.read(DriverFiles).loaded == version:
            yield (drift if host.read(Kernels).systemd else blocked)(expected, "it is not running")

    return runs


for _daemon, _why in _WHY.items():
    check(f"driver.{_daemon.name}", role="nvidia_driver", systems=LINUX, why=_why)(_daemon_check(_daemon))


@check(
    "driver.peermem",
    role="nvidia_driver",
    systems=LINUX,
    why="The nvidia-peermem kernel module lets an InfiniBand adapter access GPU memory on systems that "
    "do not use DMA-BUF for this.",
)
@needs_complete_driver
def peermem(desired: Desired, host: Host, version: Version) -> Findings:
    is_wanted = server_services.wants_peermem(desired)
    expected = (
        "nvidia-peermem loaded at every boot"
        if is_wanted
        else "nvidia-peermem as it was before debuglab changed it"
    )
    if faults := files.faults(server_services.peermem_files(desired, host), host):
        yield drift(expected, faults[0])
    elif server_services.should_load_peermem(desired, host, version):
        remedy = (
            "Run provision.yml. If modprobe fails with `Invalid argument`, install OFED and rebuild "
            "NVIDIA's driver."
        )
        yield drift(expected, "it is not loaded", remedy)
    elif is_wanted and host.read(Services).peermem_loaded:
        yield ok(expected, "loaded")


@check(
    "driver.kernel_hold",
    effects=(Effect.ONLY_WRITES_FILES,),
    role="nvidia_driver",
    systems=LINUX,
    why="A system upgrade can install a new kernel for which NVIDIA's kernel module does not build.",
)
@needs_complete_driver
def kernel_hold(desired: Desired, host: Host, version: Version) -> Findings:
    expected, packages = "no new kernel from an upgrade", kernel_packages(desired, host)
    if packages or KERNEL_HOLD.is_there(host):
        yield KERNEL_HOLD.finding(host, packages, expected, "nvidia_driver_hold_kernel")
    elif holds_kernel(desired):
        yield ok(expected, "no installed package would install a new kernel")
