"""The Nsight Monitor: whom it serves, that it runs, its port and its options."""

from ...core.check import ABSENT, EVERYTHING, PRESENT, Findings, blocked, drift, drift_if, ok
from ...core.desired import Desired
from ...core.host import Host
from ...core.remedy import playbook
from ...platform.windows.checks import check_restored, check_settings, windows_check
from ...platform.windows.desktop import Monitor
from ...platform.windows.settings import differing
from ...platform.windows.store import Users
from ..versions import installed_nsight, monitor_program, wants_two_machines
from . import autostart as monitor
from . import wanted
from .profile import clicks, profile_for, profiles_of, wanted_options

_CAPTURE = playbook("debuglab.cuda.capture_monitor")


@windows_check(
    "monitor.users",
    needs="nsight_monitor",
    why="WPF acceleration, CUDA attach and the Monitor are set for each user, and Ansible's account is not the one.",
    remedy="Name the accounts that debug on this host in nsight_monitor_users.",
)
def users(desired: Desired, host: Host) -> Findings:
    named, expected = host.read(Users).named, "the debugging users"
    if strangers := [user.name for user in named if not user.sid]:
        remedy = r"Create the account, or write it as DOMAIN\name in nsight_monitor_users."
        yield blocked(expected, f"Windows knows no account {', '.join(strangers)}", remedy)
    elif named:
        yield ok(expected, ", ".join(user.account for user in named))
    else:
        yield blocked(expected, "none is named")


@windows_check(
    "monitor.autostart",
    role="nsight_monitor",
    states=PRESENT + ABSENT,
    why="The Monitor is a tray program, not a service: it has to be started on a user's desktop.",
)
def autostart(desired: Desired, host: Host) -> Findings:
    names = [user.name for user in monitor.wanted_tasks(desired, host).values()]
    expected = f"a task that starts it at the log-on of {', '.join(names)}" if names else "no task of ours"
    faults = [f"no working task for {user.name}" for user in monitor.faulty_tasks(desired, host).values()]
    faults += [f"the task '{name}' is left over" for name in monitor.stale_tasks(desired, host)]
    if faults or names:
        yield drift_if(faults, expected, "there")


@windows_check(
    "monitor.running",
    role="nsight_monitor",
    why="The Monitor starts the program that is debugged, and needs the console's session to reach a WDDM GPU.",
)
def running(desired: Desired, host: Host) -> Findings:
    if session := monitor.console_session(desired, host):
        expected = f"the Monitor in the console session of {session.user}"
        yield (
            ok(expected, "running")
            if monitor.runs_in(host, session)
            else drift(expected, "not running there")
        )


@windows_check(
    "monitor.port",
    needs="nsight_monitor",
    why="Visual Studio and the Monitor have to use the same port.",
    remedy="Set it in the Monitor's options, or set nsight_monitor_port to the one in use.",
)
def port(desired: Desired, host: Host) -> Findings:
    seen, number = host.read(Monitor), desired["nsight_monitor_port"]
    ports, expected = (
        sorted({port for process in seen.processes for port in process.ports}),
        f"the Monitor on port {number}",
    )
    if number in ports:
        yield ok(expected, "listening")
    elif number in seen.port_owners and monitor_program(host):
        remedy = "End that program, or choose another nsight_monitor_port."
        yield blocked(expected, f"process {seen.port_owners[number]} has the port", remedy)
    # A profile that is yet to be applied will move it.
    elif seen.processes and not differing(host, wanted.monitor_profile(desired, host)):
        yield blocked(
            expected, f"it listens on {', '.join(map(str, ports)) or 'no port'}", clicks({"port": number})
        )


@windows_check(
    "monitor.options",
    needs="nsight_monitor",
    why="NVIDIA does not document where the Monitor keeps its options, so they are set by hand once, and captured.",
    remedy=_CAPTURE,
)
def options(desired: Desired, host: Host) -> Findings:
    asked, profile = wanted_options(desired), profile_for(desired, host)
    if not (asked and monitor_program(host)):
        return
    expected = ", ".join(f"{name} {value}" for name, value in asked.items())
    remedy = f"Run `{_CAPTURE}` with --limit for one PC, and when it asks: {clicks(asked)}"
    if profile is None:
        yield blocked(expected, f"no profile for Nsight VSE {installed_nsight(host)}", remedy)
    elif others := [name for name, value in asked.items() if profile.options.get(name) != value]:
        yield blocked(expected, f"the profile was captured for another {' and '.join(others)}", remedy)
    else:
        yield ok(expected, "in the captured profile")


@windows_check(
    "monitor.profile_valid",
    needs="nsight_monitor",
    stops=(EVERYTHING,),
    why="A Monitor profile may write only to NVIDIA's registry keys and Nsight's folders.",
    remedy=_CAPTURE,
)
def profile_valid(desired: Desired, host: Host) -> Findings:
    for profile in profiles_of(desired):
        if places := profile.trespasses():
            yield blocked("a profile as it was captured", f"that of {profile.nsight} names {places[0]}")


@windows_check(
    "monitor.installed",
    needs="nsight_monitor",
    follows=("nsight",),
    why="A second machine reaches this one through the Monitor.",
    remedy="Install Nsight VSE 2025.2 or older with its Monitor; the nsight role does.",
)
def installed(desired: Desired, host: Host) -> Findings:
    if wants_two_machines(desired) and installed_nsight(host):
        program = monitor_program(host)
        yield (ok if program else blocked)(
            "Nsight.Monitor.exe", program or f"Nsight VSE {installed_nsight(host)} has none"
        )


check_settings(
    "monitor.wpf",
    "nsight_monitor",
    wanted.wpf,
    "Visual Studio draws with WPF, and freezes if that uses a GPU on which a kernel is stopped.",
)
check_settings(
    "monitor.attach_variable",
    "nsight_monitor",
    wanted.attach_variable,
    "A process that starts without NSIGHT_CUDA_DEBUGGER=1 is greyed out in Attach to Process.",
)
check_settings(
    "monitor.profile",
    "nsight_monitor",
    wanted.monitor_profile,
    "The Monitor's options are kept as they were captured by capture_monitor.yml.",
    "the captured Monitor profile",
)
check_restored("monitor.restored", "nsight_monitor", wanted.nsight_monitor)
