"""Check the Nsight Monitor's users, autostart, port and options, and that the Monitor is running."""

from ...core.check import ABSENT, EVERYTHING, PRESENT, Findings, blocked, drift, drift_if, ok
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.remedy import playbook
from ...platform.windows.checks import check_restored, check_settings, windows_check
from ...platform.windows.desktop import Monitor
from ...platform.windows.settings import Setting, differing
from ...platform.windows.store import Users
from ..versions import installed_nsight, monitor_program, wants_two_machines
from . import autostart as monitor
from . import wanted
from .profile import manual_instructions, profile_for, profiles_of, wanted_options

_CAPTURE = playbook("debuglab.cuda.capture_monitor")


@windows_check(
    "monitor.users",
    needs="nsight_monitor",
    why="WPF acceleration, CUDA attach and the Nsight Monitor are configured for each user. So debuglab "
    "must know which accounts debug on the host, and does not assume Ansible's account.",
    remedy="Set nsight_monitor_users to the accounts or groups that debug on this host.",
)
def users(desired: Desired, host: Host) -> Findings:
    accounts, expected = host.read(Users), "the debugging users"
    if accounts.unresolved:
        fault = f"Windows knows no account {', '.join(accounts.unresolved)}"
        yield blocked(
            expected,
            fault,
            "If the account exists, check that this PC reaches a domain controller. Otherwise create the account, "
            r"or write it as DOMAIN\name in nsight_monitor_users.",
            found=": ".join(filter(None, [fault, " ".join(accounts.unresolved.values())])),
        )
    elif named := [*accounts.by_sid.values(), *accounts.groups]:
        yield ok(expected, ", ".join(each.account for each in named))
    else:
        yield blocked(expected, "none is named")


@windows_check(
    "monitor.autostart",
    role="nsight_monitor",
    states=PRESENT + ABSENT,
    why="The Nsight Monitor is a tray program, not a service, so a scheduled task must start it when the "
    "user logs on.",
)
def autostart(desired: Desired, host: Host) -> Findings:
    names = [user.name for user in monitor.wanted_tasks(desired, host).values()]
    expected = (
        f"a task that starts the Monitor at the log-on of {', '.join(names)}"
        if names
        else "no task from debuglab"
    )
    faults = [f"no working task for {user.name}" for user in monitor.faulty_tasks(desired, host).values()]
    faults += [f"the task '{name}' is left over" for name in monitor.stale_tasks(desired, host)]
    if faults or names:
        yield drift_if(faults, expected, "present")


@windows_check(
    "monitor.running",
    role="nsight_monitor",
    why="The Nsight Monitor starts the program that you debug. The Monitor must run in the console "
    "session to access a GPU in WDDM mode.",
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
    why="Visual Studio and the Nsight Monitor must use the same port.",
    remedy="Set the port in the Nsight Monitor's options, or set nsight_monitor_port to the port that the "
    "Monitor uses.",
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
        remedy = "Stop the program that uses the port, or choose another nsight_monitor_port."
        yield blocked(expected, f"process {seen.port_owners[number]} has the port", remedy)
    # Report nothing if a Monitor profile is not applied yet, because the profile will change the port.
    elif seen.processes and not differing(
        host, wanted.monitor_profile(desired, host) + wanted.of_logged_on_members(desired, host)
    ):
        yield blocked(
            expected,
            f"it listens on {', '.join(map(str, ports)) or 'no port'}",
            manual_instructions({"port": number}),
        )


@windows_check(
    "monitor.options",
    needs="nsight_monitor",
    why="NVIDIA does not document where the Nsight Monitor stores its options. You set the Nsight "
    "Monitor's options by hand on one PC, and capture_monitor.yml records them for the other hosts.",
    remedy=_CAPTURE,
)
def options(desired: Desired, host: Host) -> Findings:
    asked, profile = wanted_options(desired), profile_for(desired, host)
    if not (asked and monitor_program(host)):
        return
    expected = ", ".join(f"{name} {value}" for name, value in asked.items())
    remedy = (
        f"Run `{_CAPTURE}` with --limit for one PC. "
        f"When the playbook asks, do this on that PC: {manual_instructions(asked)}"
    )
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
    why="A Monitor profile (the recorded options of the Nsight Monitor) may write only to NVIDIA's "
    "registry keys and Nsight's folders.",
    remedy=_CAPTURE,
)
def profile_valid(desired: Desired, host: Host) -> Findings:
    for profile in profiles_of(desired):
        if places := profile.forbidden_paths():
            yield blocked(
                "a profile as it was captured",
                f"that of {profile.nsight} names {places[0]}",
                found=f"the profile for Nsight VSE {profile.nsight} writes to {places[0]}",
            )


@windows_check(
    "monitor.installed",
    needs="nsight_monitor",
    follows=("nsight",),
    why="To debug from another machine, Visual Studio connects to the Nsight Monitor on this host.",
    remedy="Install Nsight VSE 2025.2 or older, including the Nsight Monitor. The nsight role can install "
    "Nsight VSE.",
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
    "Visual Studio draws its windows with WPF. Visual Studio freezes if WPF uses a GPU on which the debugger "
    "has stopped a CUDA kernel.",
)
check_settings(
    "monitor.attach_variable",
    "nsight_monitor",
    wanted.attach_variable,
    "Visual Studio's Attach to Process dialog greys out a process that was started without "
    "NSIGHT_CUDA_DEBUGGER=1.",
)
check_settings(
    "monitor.profile",
    "nsight_monitor",
    wanted.monitor_profile,
    "The Nsight Monitor's options must match the options that capture_monitor.yml recorded.",
    "the captured Monitor profile",
)


def _all_wanted_settings(desired: Desired, host: Host) -> list[Setting]:
    if names := host.read(Users).unresolved:
        raise Unobserved(f"debuglab restores nothing while Windows can't look up {', '.join(names)}")
    return wanted.nsight_monitor(desired, host)


check_restored("monitor.restored", "nsight_monitor", _all_wanted_settings)
