"""Check the driver's packages on Linux. Each check skips the problems that another check already reports."""

from collections.abc import Callable
from functools import wraps

from ...core.check import (
    ABSENT,
    EVERYTHING,
    LINUX,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    is_reported,
    leftovers,
    needs_manual_fix,
    ok,
    unknown,
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Kind
from ...core.host import Host, PciBus
from ...core.tables import load_table
from ...core.version import Version
from ...platform.linux import files, holds, packages, setting
from ...platform.linux.exact_hold import LOCK_PLUGIN
from ...platform.linux.kernel import DriverFiles, Fabric, Kernels
from ...platform.linux.systems import find_platform, is_machine, platform_of
from ...platform.linux.transaction import recorded_packages
from .. import repositories
from . import driver_services, driver_set, server_services
from .driver_change import has_debugger_library
from .driver_hold import hold_files, lacks_lock_plugin, packages_to_hold
from .driver_settings import FABRIC, MODULE_OPTION, SETTINGS
from .kernel_hold import KERNEL_HOLD

_PACKAGE_CHECKS = ("driver.version", "driver.packages")


def _can_manage_driver(host: Host) -> bool:
    return is_machine(host) and find_platform(host) is not None


def needs_complete_driver(function: Callable[[Desired, Host, Version], Findings]) -> CheckFunction:
    """Decorate a check so that it runs only when the right driver packages are installed.

    The decorated check also runs if the driver packages are wrong and the user has waived that finding. In that case,
    the user must fix the check's findings by hand.
    """

    @wraps(function)
    def guarded(desired: Desired, host: Host) -> Findings:
        version = driver_set.installed_version(host) if _can_manage_driver(host) else None
        if version and _has_wanted_packages(desired, host):
            yield from function(desired, host, version)
        elif version and not is_reported(desired, host, *_PACKAGE_CHECKS):
            yield from (
                needs_manual_fix(found, *_PACKAGE_CHECKS) for found in function(desired, host, version)
            )

    return guarded


def is_checked_by_role(desired: Desired, host: Host) -> bool:
    """Return True if the nvidia_driver role's checks cover the installed driver.

    The role's checks cover only a driver from packages, and not, for example, a driver from NVIDIA's runfile.
    """
    return (
        desired.wants("nvidia_driver")
        and _can_manage_driver(host)
        and bool(driver_set.installed_version(host))
    )


def _has_wanted_packages(desired: Desired, host: Host) -> bool:
    version = driver_set.installed_version(host)
    return bool(
        version
        and not (
            driver_set.version_fault(desired, host) or driver_set.package_set_fault(desired, host, version)
        )
    )


def _removal_command(host: Host, names: list[str]) -> str:
    return f"{'dnf remove' if platform_of(host).manager == 'dnf' else 'apt-get purge'} {' '.join(names)}"


@check(
    "driver.compatible",
    needs="nvidia_driver",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="A driver that does not support the host's GPUs installs without an error, and then finds no GPU.",
    remedy="Leave nvidia_driver_version and nvidia_driver_module unset, so that debuglab chooses a driver "
    "that supports the GPUs.",
)
def driver_compatible(desired: Desired, host: Host) -> Findings:
    if not _can_manage_driver(host):
        return
    expected, wanted = "a driver that supports every GPU", desired.version("nvidia_driver_version")
    known = [generation for generation in driver_set.generations_on_bus(host) if generation]
    newest = min(
        (g.last_driver.major for g in known if g.last_driver),
        default=load_table("linux_packages")["last_proprietary_branch"],
    )
    branch = wanted.major if wanted else newest
    if invalid := [
        option for option in desired["nvidia_driver_module_options"] if not MODULE_OPTION.fullmatch(option)
    ]:
        yield blocked(
            "options such as NVreg_EnableMSI=1", repr(invalid[0]), "Correct nvidia_driver_module_options."
        )
    elif not driver_set.recipes_for(desired, host, branch) and _has_wanted_packages(desired, host):
        yield ok(
            expected, "the installed driver, which comes from a source that debuglab does not install from"
        )
    elif not driver_set.recipes_for(desired, host, branch):
        found = (
            f"{repositories.driver_source(desired, host)} has no branch {branch} for {platform_of(host).name}"
        )
        yield blocked(expected, found, "Set nvidia_driver_source: nvidia, or another nvidia_driver_version.")
    elif reason := driver_set.objection(host, branch, driver_set.wanted_module(desired, host, branch)):
        newest_works = not driver_set.objection(host, newest, driver_set.wanted_module(desired, host, newest))
        remedy = f'Set nvidia_driver_version: "{newest}".' if branch > newest and newest_works else ""
        yield blocked(expected, f"branch {branch}, but {reason}", remedy)
    else:
        yield ok(
            expected,
            ", ".join(dict.fromkeys(generation.name for generation in known))
            or "no known GPU restricts the choice of driver",
        )


@check(
    "driver.source",
    kind=Kind.REFUSED,
    needs="nvidia_driver",
    systems=LINUX,
    stops=("nvidia_driver",),
    why="Drivers from different sources overwrite each other's files, so debuglab never installs a "
    "driver over a driver from another source.",
    remedy="Remove the unwanted driver, then run provision.yml again.",
)
def driver_source(desired: Desired, host: Host) -> Findings:
    if not _can_manage_driver(host):
        return
    source, origins = repositories.driver_source(desired, host), repositories.origins(desired, host)
    expected, found = f"a driver from one source ({source})", host.read(DriverFiles)
    foreign = [name for origin, names in origins.items() if origin != source for name in names]
    keep_hint = "or set nvidia_driver_managed: false to keep that driver"
    if found.runfile:
        yield blocked(
            expected,
            "a driver from NVIDIA's runfile",
            f"Remove the driver with `nvidia-uninstall`, {keep_hint}.",
        )
    elif found.library and not packages.core_packages(host):
        yield blocked(
            expected, f"driver {found.library}, which no package owns", f"Remove the driver, {keep_hint}."
        )
    elif foreign:
        listing = [f"{origin}: {', '.join(names)}" for origin, names in sorted(origins.items())]
        yield blocked(
            expected, listing, f"Run `{_removal_command(host, foreign)}`, or change nvidia_driver_source."
        )
    else:
        yield ok(expected, source if origins else "no other driver is installed")


@check(
    "driver.left_alone",
    systems=LINUX,
    why="Under WSL, Windows provides the GPU driver. The libraries of a Linux driver would hide the driver "
    "libraries that Windows provides to WSL.",
    remedy="Remove the Linux driver's packages, and install only the CUDA toolkit.",
)
def driver_left_alone(desired: Desired, host: Host) -> Findings:
    environment, expected = host.system.environment, "the driver of the underlying machine"
    if host.system.has_gpu_operator and not desired.manages("nvidia_driver"):
        yield ok(
            "the GPU Operator's driver",
            "left alone, and so are the GPU modes and the container toolkit",
        )
    elif (
        environment == "wsl"
        and find_platform(host)
        and (names := [p.name for p in packages.core_packages(host)])
    ):
        yield blocked(
            expected, f"a Linux driver: {', '.join(names)}", f"Run `{_removal_command(host, names)}`."
        )
    elif not is_machine(host) and desired.wants("nvidia_driver"):
        wanted = desired.version("nvidia_driver_version")
        running = host.smi.driver_version if wanted else None
        if wanted and not (running and running.matches(wanted)):
            why = f"The driver can't be changed from inside this environment ({environment})."
            yield blocked(
                f"driver {wanted}", f"driver {running}", "Change the driver on the underlying machine.", why
            )
        else:
            yield ok(expected, f"left alone ({environment})")


@check(
    "driver.version",
    effects=(
        Effect.REPLACES_DRIVER,
        Effect.NEEDS_REBOOT,
    ),
    role="nvidia_driver",
    systems=LINUX,
    why="The driver version decides which CUDA toolkits can run, and which GPUs can be debugged.",
)
def driver_version(desired: Desired, host: Host) -> Findings:
    if not _can_manage_driver(host) or host.read(DriverFiles).runfile:
        return
    wanted, version = desired.version("nvidia_driver_version"), driver_set.installed_version(host)
    expected = f"driver {wanted}" if wanted else "a driver"
    # Without a GPU, debuglab can't choose a driver. The gpu.present check reports the missing GPU.
    if version or wanted or host.read(PciBus).gpus:
        fault = driver_set.version_fault(desired, host)
        yield drift(expected, fault) if fault else ok(expected, f"driver {version}")


@check(
    "driver.packages",
    effects=(
        Effect.REPLACES_DRIVER,
        Effect.NEEDS_REBOOT,
    ),
    role="nvidia_driver",
    systems=LINUX,
    why="The driver's kernel module, libraries and tools work only if all are installed and have the same version.",
)
def driver_packages(desired: Desired, host: Host) -> Findings:
    version = driver_set.installed_version(host) if _can_manage_driver(host) else None
    if version and not is_reported(desired, host, "driver.version"):
        expected = f"all of driver {version}, with the {driver_set.wanted_module(desired, host, version.major)} module"
        fault = driver_set.package_set_fault(desired, host, version)
        finding = drift(expected, fault) if fault else ok(expected, "installed")
        yield (
            needs_manual_fix(finding, "driver.version")
            if driver_set.version_fault(desired, host)
            else finding
        )


@check(
    "driver.hold",
    effects=(Effect.ONLY_WRITES_FILES,),
    role="nvidia_driver",
    systems=LINUX,
    why="If the driver's packages are not held, an unattended upgrade can replace the libraries while the "
    "old kernel module is loaded. With new libraries and an old kernel module, CUDA fails until a "
    "reboot.",
)
@needs_complete_driver
def driver_hold(desired: Desired, host: Host, version: Version) -> Findings:
    # driver.fabric_manager reports a fabric manager with the wrong version, and that repair also rewrites the hold.
    has_fabric_faults = driver_services.wants_fabric(desired, host) and driver_services.fabric_faults(
        host, version
    )
    if has_fabric_faults and is_reported(desired, host, "driver.fabric_manager"):
        return
    expected = f"every package held at {version}" if desired["nvidia_driver_hold"] else "no hold by debuglab"
    faults = (
        [f"no {LOCK_PLUGIN}"]
        if desired["nvidia_driver_hold"] and lacks_lock_plugin(desired, host)
        else files.faults(hold_files(desired, host), host)
    )
    if not desired["nvidia_driver_hold"]:
        yield drift_if(faults, expected, "none")
    elif faults and (other := holds.held_by_others(host, packages_to_hold(host))):
        yield ok(expected, f"held by {other}")
    elif not (faults or has_fabric_faults) and (reason := holds.overridden(host, packages_to_hold(host))):
        yield blocked(
            expected, reason, "Change the file that overrides the hold, or set nvidia_driver_hold: false."
        )
    else:
        yield drift_if(faults, expected, "held")


@check(
    "driver.debugger_library",
    role="nvidia_driver",
    systems=LINUX,
    why="Without the driver's libcudadebugger library, cuda-gdb never stops at a breakpoint in a CUDA kernel.",
)
@needs_complete_driver
def debugger_library(desired: Desired, host: Host, version: Version) -> Findings:
    if has_debugger_library(host, version):
        yield ok("libcudadebugger.so.1", "present")
    # If the library's package is not installed, driver.packages reports the problem.
    elif not any("debugger" in name for name in driver_set.lacking_packages(desired, host, version)):
        yield drift("libcudadebugger.so.1", "missing")


@check(
    "driver.fabric_manager",
    kind=Kind.CUDA,
    role="nvidia_driver",
    systems=LINUX,
    why="On a host with NVSwitches, CUDA fails with error 802 unless NVIDIA's fabric manager runs and "
    "has exactly the driver's version.",
)
@needs_complete_driver
def fabric_manager(desired: Desired, host: Host, version: Version) -> Findings:
    if not driver_services.wants_fabric(desired, host):
        return
    expected, running = f"fabric manager {version}, running", host.read(Fabric).running
    if not driver_services.source_has_fabric_manager(desired, host):
        yield blocked(expected, "this system's archive has none", "Set nvidia_driver_source: nvidia.")
    elif faults := driver_services.fabric_faults(host, version):
        yield drift(expected, faults)
    elif FABRIC.overruled_by(True, host):
        yield blocked(expected, "its service is masked", f"Run `systemctl unmask {FABRIC.name}`.")
    elif not FABRIC.after_boot(host):
        yield drift(expected, "its service is not enabled")
    elif driver_services.lacks_umad(desired, host):
        yield drift(expected, "the module ib_umad, which it needs, is not loaded")
    elif running is None:
        yield unknown(expected, "other users' processes are hidden", "Run the audit as root.")
    elif running:
        yield ok(expected, "running")
    elif host.read(DriverFiles).loaded == version:
        yield (drift if host.read(Kernels).systemd else blocked)(expected, "it is not running")


@check(
    "driver.removed",
    role="nvidia_driver",
    systems=LINUX,
    states=ABSENT,
    why="nvidia_driver_state is absent, but packages or files that the nvidia_driver role added are "
    "still on the host.",
)
def driver_removed(desired: Desired, host: Host) -> Findings:
    if not find_platform(host):
        return
    wanted = {**hold_files(desired, host), **setting.wanted_files(SETTINGS, desired, host)}
    wanted |= driver_services.umad_files(desired, host)
    wanted |= {**server_services.wanted_files(desired, host), **KERNEL_HOLD.wanted_files(host, [], wanted)}
    faults = files.faults(wanted, host) + (
        ["its packages"] if recorded_packages(host, "nvidia_driver") is not None else []
    )
    yield leftovers(faults)
