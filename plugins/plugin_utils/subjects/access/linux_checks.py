"""Linux: what lets an ordinary user debug and profile."""

import difflib
from posixpath import basename

from ...core.check import ABSENT, LINUX, Findings, blocked, check, drift, ok, pending, unknown
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Finding
from ...core.host import Host
from ...platform.linux import files
from ...platform.linux.systems import is_machine
from ..versions import tools_in_use
from . import group, linux, start_files
from .linux_evidence import DebuggerSettings, DebuggerUser, DebuggerUsers, TempFolder

_AS_FOUND = "as it was found"


def _counters_wait_to_close(host: Host) -> bool:
    now, later = linux.COUNTERS.now(host), linux.COUNTERS.after_boot(host)
    return (
        is_machine(host)
        and now == linux.OPEN_COUNTERS
        and not linux.COUNTERS.serves(later, linux.OPEN_COUNTERS)
    )


@check(
    "access.counters",
    effects=(Effect.NEEDS_REBOOT,),
    role="debug_access",
    systems=LINUX,
    why="The driver keeps the GPU's counters for administrators, and Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
def counters(desired: Desired, host: Host) -> Findings:
    if findings := list(linux.COUNTERS.findings(desired, host)):
        yield from findings
    elif _counters_wait_to_close(host) and not group.profiling_group(desired):
        yield pending(f"the counters {_AS_FOUND}", "open until the next reboot")


check(
    "access.attach",
    role="debug_access",
    systems=LINUX,
    why="Yama lets a debugger start a program, but not attach to one that runs.",
)(linux.PTRACE.findings)
check(
    "access.perf_events",
    role="debug_access",
    systems=LINUX,
    why="Nsight Systems can't sample the CPU for a user who may not open perf events.",
)(linux.PERF.findings)


@check(
    "access.temp_folder",
    role="debug_access",
    systems=LINUX,
    why="cuda-gdb uses the folder as it finds it, so one with a strict mode locks every other user out.",
)
def temp_folder(desired: Desired, host: Host) -> Findings:
    folder, is_on = host.read(TempFolder), linux.keeps_temp_folder(desired)
    expected = f"{linux.TEMP_FOLDER} {'writable for all' if is_on else _AS_FOUND}"
    if is_on and folder.exists and not folder.is_folder:
        yield blocked(expected, "it is a link or a file", "See who made it, then delete it.")
    elif not is_on:
        if faults := files.faults(linux.temp_folder_files(desired), host):
            yield drift(expected, faults)
    elif rule := folder.strict_at_boot():
        found = f"{rule['file']} gives it a strict mode at every boot"
        if rule["type"] in "zZ" or basename(rule["file"]) < basename(linux.TMPFILES):
            yield blocked(expected, found, "Change that line, or set debug_access_temp_folder: false.")
        else:
            yield drift(expected, found)
    elif folder.locks_out:
        yield drift(expected, f"mode {folder.mode:04o}")
    else:
        yield ok(expected, "writable" if folder.exists else "made at boot, or by the debugger")


@check(
    "access.settings_valid",
    needs="debug_access",
    systems=LINUX,
    stops=("debug_access",),
    why="cuda-gdb drops settings between releases, and stops reading its start-up file at the first bad one.",
    remedy="Correct debug_access_cuda_gdb_settings; `help set cuda` in the debugger lists what it has.",
)
def settings_valid(desired: Desired, host: Host) -> Findings:
    settings, expected = linux.debugger_settings(desired), "settings that the installed cuda-gdb takes"
    if not settings:
        return
    users = host.read(DebuggerUsers).users
    if odd := [setting for setting in settings if not linux.is_plain(setting)]:
        yield blocked(expected, f"{odd[0]!r} is not one name with one value")
    elif not desired["debug_access_users"]:
        yield blocked("users to have the settings", "none", "Name them in debug_access_users.")
    elif strangers := [name for name in desired["debug_access_users"] if not users.get(name)]:
        yield blocked(
            "users to have the settings", f"there is no user {strangers[0]}", "Correct debug_access_users."
        )
    elif (debugger := tools_in_use(desired, host).get("cuda-gdb")) is None:
        yield unknown(expected, "there is no cuda-gdb to ask", "Install it with the nsight role.")
    elif (answer := host.read(DebuggerSettings).answers.get(debugger.path)) is None or len(
        answer.refusals
    ) < len(settings):
        yield unknown(expected, f"{debugger.path} gave no answer")
    elif refused := [(setting, complaint) for setting, complaint in answer.refusals.items() if complaint]:
        for setting, complaint in refused:
            name = setting.split()[0]
            near = [] if name in answer.names else difflib.get_close_matches(name, answer.names, 1)
            yield blocked(
                expected,
                f"cuda-gdb {debugger.version} refuses `set cuda {setting}`: {complaint}",
                f"Did you mean {near[0]}?" if near else "",
            )
    else:
        yield ok(expected, ", ".join(settings))


@check(
    "access.cuda_gdb_settings",
    role="debug_access",
    systems=LINUX,
    why="These settings decide, for instance, whether the debugger stops at each CUDA call that fails.",
)
def cuda_gdb_settings(desired: Desired, host: Host) -> Findings:
    settings, users = linux.debugger_settings(desired), host.read(DebuggerUsers).users
    expected = ", ".join(settings) or "no settings of ours"
    named = [user for name in desired["debug_access_users"] if settings and (user := users.get(name))]
    hidden = [user.file for user in users.values() if user and user.settings is None and not user.is_odd]
    odd = [user.file for user in named if user.is_odd]
    if odd:
        found = f"{', '.join(odd)} is not a plain file that its user can read"
        yield blocked(expected, found, "Ask the user to replace it, or take them off debug_access_users.")
    if changes := start_files.changes(desired, host):
        yield drift(expected, f"not so in {', '.join(change['path'] for change in changes)}")
    elif hidden:
        yield unknown(expected, f"can't read {', '.join(hidden)}", "Audit as root.")
    elif named and not odd:
        yield _in_effect(desired, host, named, expected)


def _in_effect(desired: Desired, host: Host, users: list[DebuggerUser], expected: str) -> Finding:
    known = {name for answer in host.read(DebuggerSettings).answers.values() for name in answer.names}
    for user in users:
        if lines := start_files.overriding_lines(desired, user):
            found = f"the line that wins is `{lines[0]}`" if lines[0] else "its user can't change it"
            remedy = "Ask the user to change the file, or take them off debug_access_users."
            return blocked(expected, f"{user.file}: {found}", remedy)
        if line := start_files.unlisted_line(desired, user, known):
            found = f"{user.file}: cuda-gdb does not list `{line}`, and reads no further than a bad line"
            return unknown(expected, found, "Start cuda-gdb as that user, and take out what it refuses.")
    return ok(expected, f"for {', '.join(desired['debug_access_users'])}")


@check(
    "access.debug_group",
    needs="debug_access",
    systems=LINUX,
    why="On a Jetson only the members of the group `debug` may debug the GPU.",
    remedy="Run `usermod --append --groups debug USER`.",
)
def debug_group(desired: Desired, host: Host) -> Findings:
    if host.system.environment == "jetson" and desired["debug_access_users"]:
        users = host.read(DebuggerUsers).users
        outside = [
            name
            for name in desired["debug_access_users"]
            if not (user := users.get(name)) or "debug" not in user.groups
        ]
        yield (
            blocked("every user in the group debug", f"not {', '.join(outside)}")
            if outside
            else ok("every user in the group debug", "all are")
        )


@check(
    "access.restored",
    role="debug_access",
    systems=LINUX,
    states=ABSENT,
    why="The inventory no longer asks for debug_access on this host, but a permission from it is still there.",
)
def restored(desired: Desired, host: Host) -> Findings:
    expected = f"every setting {_AS_FOUND}"
    wanted = {**linux.wanted_files(desired, host), linux.RECORD: None}
    if faults := files.faults(wanted, host) + group.faults(desired, host):
        yield drift(expected, faults)
    elif _counters_wait_to_close(host):
        yield pending(expected, "the counters are open until the next reboot")
    else:
        yield ok(expected, "nothing of ours")
