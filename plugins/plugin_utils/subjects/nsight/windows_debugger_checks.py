"""Check that Nsight Visual Studio Edition (VSE) can debug on each GPU, with the host's settings and sessions."""

from datetime import date, timedelta

from ...core.check import Findings, blocked, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Status
from ...core.host import Host
from ...core.smi import Gpu
from ...core.version import Version
from ...platform.windows.checks import windows_check
from ...platform.windows.desktop import Monitor, Sessions
from ...platform.windows.programs import Programs
from ...platform.windows.settings import GRAPHICS_KEY, dword
from ...platform.windows.store import Users
from ..gpu import for_each_gpu
from ..versions import (
    debuggers_for,
    has_monitor,
    installed_nsight,
    nsight_limit,
    stack_of,
    toolkit_with_nsight,
    wants_ide,
    wants_two_machines,
    wants_vse,
)

HARDWARE_SCHEDULING_OFF = dword(GRAPHICS_KEY, "HwSchMode", 1)


def _debugger_for(nsight: Version, gpu: Gpu) -> Finding:
    expected, model = f"a GPU that Nsight VSE {nsight} can debug", gpu.driver_model.current
    names = debuggers_for(nsight, gpu.generation.capability) if gpu.generation else None
    if names is None or gpu.generation is None:
        return unknown(
            expected,
            f"{gpu.name} or this release is not in the tables",
            "Run the sample project in Visual Studio to test the debugger.",
        )
    if not names:
        older = nsight_limit("last_with_monitor")
        remedy = (
            f"Use Nsight VSE {older}, which comes with CUDA {toolkit_with_nsight(older)}, or a newer GPU."
        )
        older_works = debuggers_for(older, gpu.generation.capability)
        return blocked(
            expected, f"none of its debuggers takes {gpu.generation.name}", remedy if older_works else ""
        )
    if model == "MCDM" and nsight < (first := nsight_limit("first_with_mcdm")):
        return blocked(
            expected, "it is in MCDM", f"Use Nsight VSE {first} or newer, or put the GPU into TCC or WDDM."
        )
    limit = ", which stops in device code only" if names == ["Legacy"] else ""
    return ok(expected, f"{gpu.generation.name} in {model}, with the {' or '.join(names)} debugger{limit}")


@windows_check(
    "nsight.debugger",
    needs="nsight",
    why="The Legacy and Next-Gen debuggers of each Nsight VSE release support only some GPU generations "
    "and Windows driver models.",
    remedy="Choose an Nsight VSE release that supports the GPU's generation. An old GPU needs an old Nsight "
    "VSE release.",
)
def debugger(desired: Desired, host: Host) -> Findings:
    if not (wants_vse(desired, host) and (nsight := installed_nsight(host))):
        return
    usable = [gpu for gpu in host.gpus if _debugger_for(nsight, gpu).status is Status.OK]
    # Ignore an unsupported GPU that drives a display, if the host has another GPU that can be debugged.
    gpus = [gpu for gpu in host.gpus if gpu in usable or not (usable and gpu.display_active)]
    yield from for_each_gpu(gpus, lambda gpu: _debugger_for(nsight, gpu))


def _debuggers(nsight: Version, gpu: Gpu) -> list[str]:
    return (debuggers_for(nsight, gpu.generation.capability) if gpu.generation else None) or []


@windows_check(
    "nsight.remote_desktop",
    needs="nsight",
    why="Nsight's Legacy debugger can't debug a GPU in WDDM mode from a Remote Desktop session. Nsight's "
    "Next-Gen debugger works in a Remote Desktop session, but freezes more often than at the console.",
    remedy="Log on at the console, or set gpu_mode_driver_model: tcc for a GPU that has no display.",
)
def remote_desktop(desired: Desired, host: Host) -> Findings:
    nsight, sessions = installed_nsight(host), host.read(Sessions).all
    remote = [s for s in sessions if not s.at_console and s.sid in host.read(Users).everyone]
    if not (nsight and remote):
        return
    expected = "a session from which a GPU can be debugged"
    found = f"{', '.join(s.user for s in remote)} is logged on through Remote Desktop, or disconnected"
    monitored = {process.session for process in host.read(Monitor).processes}
    unusable = [
        gpu.driver_model.current == "WDDM" and _debuggers(nsight, gpu) == ["Legacy"] for gpu in host.gpus
    ]
    if unusable and all(unusable) and not any(s.at_console and s.id in monitored for s in sessions):
        remedy = (
            f"Use the console or a GPU in TCC mode. `tscon {remote[0].id} /dest:console` moves the session "
            "to the console, and leaves the screen unlocked."
        )
        yield blocked(expected, f"{found}, and every GPU is in WDDM", remedy)
    else:
        yield ok(expected, f"{found}; for debugging, prefer the console or a TCC GPU")


@windows_check(
    "proof.remote",
    needs="nsight",
    why="NVIDIA documents debugging from another machine only for Nsight's Legacy debugger, which does "
    "not support Pascal or newer GPUs.",
    remedy="Debug a CUDA kernel on this host from a client machine. If remote debugging works, add this check "
    "to debuglab_waivers.",
)
def remote_debugging(desired: Desired, host: Host) -> Findings:
    nsight = installed_nsight(host)
    is_target = nsight and has_monitor(nsight) and wants_two_machines(desired) and host.gpus
    if nsight and is_target and not any("Legacy" in _debuggers(nsight, gpu) for gpu in host.gpus):
        yield unknown(
            "a debugger that works from another machine", "not proven: these GPUs need the Next-Gen debugger"
        )


@windows_check(
    "nsight.installed_last",
    needs="nsight",
    why="Nsight VSE adds itself only to the Visual Studio versions that are already installed. A Visual "
    "Studio that is installed later has no Nsight menu.",
    remedy="Uninstall Nsight Visual Studio Edition in Windows' settings, then run provision.yml.",
)
def installed_last(desired: Desired, host: Host) -> Findings:
    instance, nsight = stack_of(desired, host).instance, installed_nsight(host)
    if not (wants_ide(desired, host) and instance and nsight):
        return
    program = host.read(Programs).nsight_vse[nsight]
    try:
        studio_day, nsight_day = map(date.fromisoformat, (instance.installed_on, program.installed_on))
    except ValueError:
        return
    # The key's time is exact, but an upgrade of Windows writes the key again. The dates stay, but one is in local time
    # and the other may be in UTC, so they prove the order only if they are more than a day apart.
    is_later = (
        instance.installed_at and program.registered_at and instance.installed_at > program.registered_at
    )
    verdict = blocked if is_later or studio_day > nsight_day + timedelta(days=1) else ok
    yield verdict(
        "Nsight VSE installed after Visual Studio",
        f"Visual Studio on {studio_day}, Nsight VSE on {nsight_day}",
    )


@windows_check(
    "nsight.computer_name",
    needs="nsight",
    why="Nsight 3.1 can't connect to a computer whose name contains a hyphen or non-ASCII letters.",
    remedy="Rename the computer, or use a newer Nsight.",
)
def computer_name(desired: Desired, host: Host) -> Findings:
    nsight, name = installed_nsight(host), host.system.hostname
    if nsight and nsight <= Version.parse("3.1"):
        yield (ok if name.isascii() and "-" not in name else blocked)(
            "a name of English letters and digits", name
        )


@windows_check(
    "nsight.scheduling",
    needs="nsight",
    why="With hardware-accelerated GPU scheduling on Windows 11 24H2, some drivers freeze an RTX 50 GPU "
    "during debugging.",
    remedy="Upgrade to driver 581.36 or newer. Or turn off hardware-accelerated GPU scheduling in the "
    "Windows graphics settings, and reboot.",
)
def scheduling(desired: Desired, host: Host) -> Findings:
    build = host.system.version
    if not (wants_vse(desired, host) and build and build >= nsight_limit("first_build_that_freezes")):
        return
    cards, driver = [gpu.label for gpu in host.gpus if "GeForce RTX 50" in gpu.name], host.smi.driver_version
    before, after = map(nsight_limit, ("last_driver_before_freeze", "first_driver_after_freeze"))
    if cards and driver:
        at_risk = before < driver < after and not HARDWARE_SCHEDULING_OFF.is_applied_on(host)
        found = f"{', '.join(cards)} with driver {driver}, {HARDWARE_SCHEDULING_OFF.found_on(host)}"
        yield (blocked if at_risk else ok)(
            "a driver that does not freeze, or hardware GPU scheduling turned off", found
        )
