"""Linux: the services that a server runs beside its driver, and the hold on its kernel."""

from ...core.check import LINUX, CheckFunction, Findings, blocked, check, drift, ok, unknown
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.host import Host
from ...core.version import Version
from ...platform.linux import files
from ...platform.linux.kernel import DriverFiles, Kernels
from . import server_services
from .kernel_hold import KERNEL_HOLD, holds_kernel, kernel_packages
from .linux_package_checks import on_whole_driver
from .server_services import DCGM, IMEX, PERSISTENCED, Daemon, Services

_WHY = {
    PERSISTENCED: "The persistence daemon keeps the driver set up between programs, so that each starts quickly.",
    IMEX: "Without IMEX, GPUs in different nodes can't share memory over NVLink.",
    DCGM: "dcgmi, and the monitoring that is built on DCGM, need its host engine.",
}


def _daemon_check(daemon: Daemon) -> CheckFunction:
    @on_whole_driver
    def runs(desired: Desired, host: Host, version: Version) -> Findings:
        unit, expected = daemon.unit, f"{daemon.service} enabled and running"
        if not unit.wanted_by(desired):
            if daemon.service in server_services.enabled_by_us(host):
                yield drift(f"{daemon.service} as it was found", "debuglab has enabled it")
            return
        running = host.read(Services).running[daemon.program]
        if unit.overruled_by(True, host):
            yield blocked(expected, "it is masked", f"Run `systemctl unmask {daemon.service}`.")
        elif not daemon.is_installed(host):
            yield drift(expected, "it is not installed")
        elif not unit.after_boot(host):
            yield drift(expected, "it is not enabled")
        elif running is None:
            yield unknown(expected, "other users' processes are hidden", "Audit as root.")
        elif running:
            yield ok(expected, "running")
        elif daemon.lacks_configuration(host):
            found = f"there is no {server_services.IMEX_NODES}"
            yield blocked(expected, found, "Write that file, with the address of each node on a line.")
        elif host.read(DriverFiles).loaded == version:
            yield (drift if host.read(Kernels).systemd else blocked)(expected, "it is not running")

    return runs


for _daemon, _why in _WHY.items():
    check(f"driver.{_daemon.name}", role="nvidia_driver", systems=LINUX, why=_why)(_daemon_check(_daemon))


@check(
    "driver.peermem",
    role="nvidia_driver",
    systems=LINUX,
    why="nvidia-peermem lets an InfiniBand adapter reach GPU memory, where DMA-BUF is not used for that.",
)
@on_whole_driver
def peermem(desired: Desired, host: Host, version: Version) -> Findings:
    is_wanted = server_services.wants_peermem(desired)
    expected = "nvidia-peermem loaded at every boot" if is_wanted else "nvidia-peermem as it was found"
    if faults := files.faults(server_services.peermem_files(desired, host), host):
        yield drift(expected, faults[0])
    elif server_services.peermem_is_due(desired, host, version):
        remedy = (
            "Run provision.yml. If modprobe says `Invalid argument`, install OFED and build the driver again."
        )
        yield drift(expected, "it is not loaded", remedy)
    elif is_wanted and host.read(Services).peermem_loaded:
        yield ok(expected, "loaded")


@check(
    "driver.kernel_hold",
    effects=(Effect.ONLY_WRITES_FILES,),
    role="nvidia_driver",
    systems=LINUX,
    why="An upgrade can bring a kernel for which the driver's module does not build.",
)
@on_whole_driver
def kernel_hold(desired: Desired, host: Host, version: Version) -> Findings:
    expected, packages = "no new kernel from an upgrade", kernel_packages(desired, host)
    if packages or KERNEL_HOLD.is_there(host):
        yield KERNEL_HOLD.finding(host, packages, expected, "nvidia_driver_hold_kernel")
    elif holds_kernel(desired):
        yield ok(expected, "no installed package follows new kernels")
