"""Whether Nsight VSE can debug on each GPU, as this host is set up and used."""

from datetime import date, timedelta

from ..model.desired import Desired
from ..model.finding import Finding, Status
from ..model.host import Host
from ..model.smi import Gpu
from ..model.version import Version
from ..model.windows_desktop import Monitor, Sessions
from ..model.windows_software import Programs
from ..windows import releases
from ..windows.stack import installed_nsight, stack_of, wants_ide, wants_vse
from ..windows.wanted import HARDWARE_SCHEDULING_OFF
from .gpu import for_each_gpu
from .registry import Findings, blocked, ok, unknown
from .windows_shared import windows_check


def _debugger_for(nsight: Version, gpu: Gpu) -> Finding:
    expected, model = f"a GPU that Nsight VSE {nsight} can debug", gpu.driver_model.current
    names = releases.debuggers_for(nsight, gpu.generation.capability) if gpu.generation else None
    if names is None or gpu.generation is None:
        return unknown(
            expected, f"{gpu.name} or this release is not in the tables", "Try the sample project."
        )
    if not names:
        older = releases.nsight_limit("last_with_monitor")
        remedy = f"Use Nsight VSE {older}, which comes with CUDA {releases.toolkit_with_nsight(older)}, or a newer GPU."
        can_go_back = releases.debuggers_for(older, gpu.generation.capability)
        return blocked(
            expected, f"none of its debuggers takes {gpu.generation.name}", remedy if can_go_back else ""
        )
    if model == "MCDM" and nsight < (first := releases.nsight_limit("first_with_mcdm")):
        return blocked(
            expected, "it is in MCDM", f"Use Nsight VSE {first} or newer, or put the GPU into TCC or WDDM."
        )
    limit = ", which stops in device code only" if names == ["Legacy"] else ""
    return ok(expected, f"{gpu.generation.name} in {model}, with the {' or '.join(names)} debugger{limit}")


@windows_check(
    "nsight.debugger",
    needs="nsight",
    why="Each release's Legacy and Next-Gen debuggers take only some GPU generations and driver models.",
    remedy="Choose an Nsight VSE release that is as old as the GPU.",
)
def debugger(desired: Desired, host: Host) -> Findings:
    if not (wants_vse(desired, host) and (nsight := installed_nsight(host))):
        return
    usable = [gpu for gpu in host.gpus if _debugger_for(nsight, gpu).status is Status.OK]
    # An old card that only drives the display is no fault beside one that can be debugged.
    gpus = [gpu for gpu in host.gpus if gpu in usable or not (usable and gpu.display_active)]
    yield from for_each_gpu(gpus, lambda gpu: _debugger_for(nsight, gpu))


@windows_check(
    "nsight.remote_desktop",
    needs="nsight",
    why="The Monitor can't debug a WDDM GPU from a Remote Desktop session; a TCC GPU it can.",
    remedy="Log on at the console, or give a GPU with no display gpu_mode_driver_model: tcc.",
)
def remote_desktop(desired: Desired, host: Host) -> Findings:
    nsight = installed_nsight(host)
    away = [session for session in host.read(Sessions).all if not session.at_console]
    if not (nsight and releases.has_monitor(nsight) and away):
        return
    expected = "the console session, or a GPU that is not in WDDM"
    monitored = {process.session for process in host.read(Monitor).processes}
    at_console = any(session.at_console and session.id in monitored for session in host.read(Sessions).all)
    found = (
        f"{', '.join(session.user for session in away)} is logged on through Remote Desktop, or disconnected"
    )
    wddm = [gpu.label for gpu in host.gpus if gpu.driver_model.current == "WDDM"]
    others = [gpu.label for gpu in host.gpus if gpu.label not in wddm]
    if others:
        yield ok(expected, f"{found}, and can debug on {', '.join(others)} alone" if wddm else found)
    elif at_console:
        yield ok(expected, f"{found}; the Monitor runs at the console")
    elif wddm:
        remedy = f"Use the console or a TCC GPU. `tscon {away[0].id} /dest:console` moves a session there, unlocked."
        yield blocked(expected, f"{found}, and every GPU is in WDDM", remedy)


@windows_check(
    "nsight.installed_last",
    needs="nsight",
    why="Nsight VSE joins the Visual Studios that are there when it is installed; a later one has no Nsight menu.",
    remedy="Uninstall Nsight Visual Studio Edition in Windows' settings, then run provision.yml.",
)
def installed_last(desired: Desired, host: Host) -> Findings:
    instance, nsight = stack_of(desired, host).instance, installed_nsight(host)
    if not (wants_ide(desired, host) and instance and nsight):
        return
    try:
        studio_day, nsight_day = map(
            date.fromisoformat, (instance.installed_on, host.read(Programs).nsight_vse[nsight].installed_on)
        )
    except ValueError:
        return
    # One of the two days is local, and the other may be UTC's.
    verdict = blocked if studio_day > nsight_day + timedelta(days=1) else ok
    yield verdict(
        "Nsight VSE installed after Visual Studio",
        f"Visual Studio on {studio_day}, Nsight VSE on {nsight_day}",
    )


@windows_check(
    "nsight.computer_name",
    needs="nsight",
    why="Nsight 3.1 can't connect to a computer whose name has a hyphen or letters outside English.",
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
    why="With hardware GPU scheduling on Windows 11 24H2, some drivers freeze an RTX 50 under the debugger.",
    remedy="Move to driver 581.36 or newer; or turn that scheduling off in the graphics settings, and reboot.",
)
def scheduling(desired: Desired, host: Host) -> Findings:
    build = host.system.version
    if not (
        wants_vse(desired, host) and build and build >= releases.nsight_limit("first_build_that_freezes")
    ):
        return
    cards, driver = [gpu.label for gpu in host.gpus if "GeForce RTX 50" in gpu.name], host.smi.driver_version
    before, after = map(releases.nsight_limit, ("last_driver_before_freeze", "first_driver_after_freeze"))
    if cards and driver:
        at_risk = before < driver < after and not HARDWARE_SCHEDULING_OFF.holds_on(host)
        found = f"{', '.join(cards)} with driver {driver}, {HARDWARE_SCHEDULING_OFF.found_on(host)}"
        yield (blocked if at_risk else ok)("a driver without the freeze, or that scheduling off", found)
