"""Linux: the driver's packages. Each check skips a fault that another one names."""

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
    left_to_a_person,
    leftovers,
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
from .driver_hold import held_set, hold_files, lacks_lock_plugin
from .driver_settings import FABRIC, MODULE_OPTION, SETTINGS
from .kernel_hold import KERNEL_HOLD

_OF_THE_SET = ("driver.version", "driver.packages")


def _is_ours_to_manage(host: Host) -> bool:
    return is_machine(host) and find_platform(host) is not None


def on_whole_driver(function: Callable[[Desired, Host, Version], Findings]) -> CheckFunction:
    """For a check that can wait until the right packages are installed, unless the wrong ones are waived."""

    @wraps(function)
    def guarded(desired: Desired, host: Host) -> Findings:
        version = driver_set.installed_version(host) if _is_ours_to_manage(host) else None
        if version and _is_to_stay(desired, host):
            yield from function(desired, host, version)
        elif version and not is_reported(desired, host, *_OF_THE_SET):
            yield from (left_to_a_person(found, *_OF_THE_SET) for found in function(desired, host, version))

    return guarded


def is_judged_by_role(desired: Desired, host: Host) -> bool:
    """Whether the role's own checks know this driver. They don't know one from a runfile, for example."""
    return (
        desired.wants("nvidia_driver")
        and _is_ours_to_manage(host)
        and bool(driver_set.installed_version(host))
    )


def _is_to_stay(desired: Desired, host: Host) -> bool:
    version = driver_set.installed_version(host)
    return bool(
        version
        and not (driver_set.version_fault(desired, host) or driver_set.set_fault(desired, host, version))
    )


def _removal(host: Host, names: list[str]) -> str:
    return f"{'dnf remove' if platform_of(host).manager == 'dnf' else 'apt-get purge'} {' '.join(names)}"


@check(
    "driver.compatible",
    needs="nvidia_driver",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="A driver that does not fit the GPUs installs without complaint, and then finds none of them.",
    remedy="Leave nvidia_driver_version and nvidia_driver_module unset to get a driver that fits.",
)
def driver_compatible(desired: Desired, host: Host) -> Findings:
    if not _is_ours_to_manage(host):
        return
    expected, wanted = "a driver that serves every GPU", desired.version("nvidia_driver_version")
    known = [generation for generation in driver_set.generations_on_bus(host) if generation]
    newest = min(
        (g.last_driver.major for g in known if g.last_driver),
        default=load_table("linux_packages")["last_proprietary_branch"],
    )
    branch = wanted.major if wanted else newest
    if odd := [
        option for option in desired["nvidia_driver_module_options"] if not MODULE_OPTION.fullmatch(option)
    ]:
        yield blocked(
            "options such as NVreg_EnableMSI=1", repr(odd[0]), "Correct nvidia_driver_module_options."
        )
    elif not driver_set.recipes_for(desired, host, branch) and _is_to_stay(desired, host):
        yield ok(expected, "the one that is installed, from a source that debuglab does not install from")
    elif not driver_set.recipes_for(desired, host, branch):
        found = (
            f"{repositories.driver_source(desired, host)} has no branch {branch} for {platform_of(host).name}"
        )
        yield blocked(expected, found, "Set nvidia_driver_source: nvidia, or another nvidia_driver_version.")
    elif reason := driver_set.objection(host, branch, driver_set.wanted_module(desired, host, branch)):
        way_out = f'Set nvidia_driver_version: "{newest}".' if branch > newest and "last" in reason else ""
        yield blocked(expected, f"branch {branch}, but {reason}", way_out)
    else:
        yield ok(
            expected, ", ".join(dict.fromkeys(generation.name for generation in known)) or "no GPU limits it"
        )


@check(
    "driver.source",
    kind=Kind.REFUSED,
    needs="nvidia_driver",
    systems=LINUX,
    stops=("nvidia_driver",),
    why="Drivers from two sources overwrite each other's files, so one is never installed over another.",
    remedy="Remove the driver that is not wanted, then run again.",
)
def driver_source(desired: Desired, host: Host) -> Findings:
    if not _is_ours_to_manage(host):
        return
    source, origins = repositories.driver_source(desired, host), repositories.origins(desired, host)
    expected, found = f"a driver from one source ({source})", host.read(DriverFiles)
    foreign = [name for origin, names in origins.items() if origin != source for name in names]
    leave_it = "or set nvidia_driver_managed: false to keep it"
    if found.runfile:
        yield blocked(
            expected, "a driver from NVIDIA's runfile", f"Remove it with `nvidia-uninstall`, {leave_it}."
        )
    elif found.library and not packages.core_packages(host):
        yield blocked(expected, f"driver {found.library}, which no package owns", f"Remove it, {leave_it}.")
    elif foreign:
        listing = [f"{origin}: {', '.join(names)}" for origin, names in sorted(origins.items())]
        yield blocked(expected, listing, f"Run `{_removal(host, foreign)}`, or change nvidia_driver_source.")
    else:
        yield ok(expected, source if origins else "nothing in the way")


@check(
    "driver.left_alone",
    systems=LINUX,
    why="Under WSL the driver is Windows' own, and the libraries of a Linux driver hide it.",
    remedy="Remove the Linux driver's packages, and install only the toolkit.",
)
def driver_left_alone(desired: Desired, host: Host) -> Findings:
    environment, expected = host.system.environment, "the driver of the machine underneath"
    if host.system.has_gpu_operator and not desired.manages("nvidia_driver"):
        yield ok("the GPU Operator's driver", "left alone, with the GPUs' modes and the container toolkit")
    elif (
        environment == "wsl"
        and find_platform(host)
        and (names := [p.name for p in packages.core_packages(host)])
    ):
        yield blocked(expected, f"a Linux driver: {', '.join(names)}", f"Run `{_removal(host, names)}`.")
    elif not is_machine(host) and desired.wants("nvidia_driver"):
        wanted = desired.version("nvidia_driver_version")
        running = host.smi.driver_version if wanted else None
        if wanted and not (running and running.matches(wanted)):
            why = f"A {environment} can't change the driver."
            yield blocked(
                f"driver {wanted}", f"driver {running}", "Change it on the machine underneath.", why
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
    why="The driver decides which toolkits run, and which GPUs the debugger can stop.",
)
def driver_version(desired: Desired, host: Host) -> Findings:
    if not _is_ours_to_manage(host) or host.read(DriverFiles).runfile:
        return
    wanted, version = desired.version("nvidia_driver_version"), driver_set.installed_version(host)
    expected = f"driver {wanted}" if wanted else "a driver"
    # Without a GPU there is nothing to choose a driver by, and gpu.present says so.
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
    why="The module, the libraries and the tools work only together, all at one version.",
)
def driver_packages(desired: Desired, host: Host) -> Findings:
    version = driver_set.installed_version(host) if _is_ours_to_manage(host) else None
    if version and not is_reported(desired, host, "driver.version"):
        expected = f"all of driver {version}, with the {driver_set.wanted_module(desired, host, version.major)} module"
        fault = driver_set.set_fault(desired, host, version)
        finding = drift(expected, fault) if fault else ok(expected, "installed")
        yield (
            left_to_a_person(finding, "driver.version")
            if driver_set.version_fault(desired, host)
            else finding
        )


@check(
    "driver.hold",
    effects=(Effect.ONLY_WRITES_FILES,),
    role="nvidia_driver",
    systems=LINUX,
    why="An unattended upgrade replaces the libraries under the loaded module, and CUDA fails until a reboot.",
)
@on_whole_driver
def driver_hold(desired: Desired, host: Host, version: Version) -> Findings:
    # A fabric manager of another version has a finding of its own, whose repair renews the hold.
    has_odd_fabric = driver_services.wants_fabric(desired, host) and driver_services.fabric_faults(
        host, version
    )
    if has_odd_fabric and is_reported(desired, host, "driver.fabric_manager"):
        return
    expected = f"every package held at {version}" if desired["nvidia_driver_hold"] else "no hold of ours"
    faults = (
        [f"no {LOCK_PLUGIN}"]
        if desired["nvidia_driver_hold"] and lacks_lock_plugin(desired, host)
        else files.faults(hold_files(desired, host), host)
    )
    if not desired["nvidia_driver_hold"]:
        yield drift_if(faults, expected, "none")
    elif faults and (other := holds.held_by_others(host, held_set(host))):
        yield ok(expected, f"held by {other}")
    elif not (faults or has_odd_fabric) and (reason := holds.overridden(host, held_set(host))):
        yield blocked(expected, reason, "Change that file, or set nvidia_driver_hold: false.")
    else:
        yield drift_if(faults, expected, "held")


@check(
    "driver.debugger_library",
    role="nvidia_driver",
    systems=LINUX,
    why="Without libcudadebugger a program runs to its end under cuda-gdb, and no kernel breakpoint is hit.",
)
@on_whole_driver
def debugger_library(desired: Desired, host: Host, version: Version) -> Findings:
    if has_debugger_library(host, version):
        yield ok("libcudadebugger.so.1", "there")
    # If its package is missing, that is the same fault as driver.packages names.
    elif not any("debugger" in name for name in driver_set.lacking_packages(desired, host, version)):
        yield drift("libcudadebugger.so.1", "missing")


@check(
    "driver.fabric_manager",
    kind=Kind.CUDA,
    role="nvidia_driver",
    systems=LINUX,
    why="With NVSwitches, CUDA fails with error 802 unless fabric manager runs, at the driver's exact version.",
)
@on_whole_driver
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
        yield unknown(expected, "other users' processes are hidden", "Audit as root.")
    elif running:
        yield ok(expected, "running")
    elif host.read(DriverFiles).loaded == version:
        yield (drift if host.read(Kernels).systemd else blocked)(expected, "it is not running")


@check(
    "driver.removed",
    role="nvidia_driver",
    systems=LINUX,
    states=ABSENT,
    why="nvidia_driver_state is absent, and something that the role added is still there.",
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
