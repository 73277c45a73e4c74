"""Check the permissions that an ordinary user needs to debug and profile on Linux."""

import difflib
from posixpath import basename

from ...core.check import ABSENT, EVERYTHING, LINUX, Findings, blocked, check, drift, ok, pending, unknown
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Finding, Kind
from ...core.host import Host
from ...platform.linux import files, records
from ...platform.linux.modprobe import OPENS_COUNTERS
from ...platform.linux.systems import is_machine
from ..versions import tools_in_use
from . import group, linux, start_files
from .linux_evidence import DebuggerSettings, DebuggerUser, DebuggerUsers, TempFolder

_ORIGINAL_STATE = "as before debuglab changed it"


def _counters_close_at_next_boot(host: Host) -> bool:
    now, later = linux.COUNTERS.now(host), linux.COUNTERS.after_boot(host)
    return (
        is_machine(host)
        and now == linux.OPEN_COUNTERS
        and not linux.COUNTERS.satisfies(later, linux.OPEN_COUNTERS)
    )


@check(
    "access.counters",
    effects=(Effect.NEEDS_REBOOT,),
    role="debug_access",
    systems=LINUX,
    why="By default the driver allows only administrators to read the GPU's performance counters. For a "
    "user who is not an administrator, Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
def counters(desired: Desired, host: Host) -> Findings:
    if findings := list(linux.COUNTERS.findings(desired, host)):
        yield from findings
    elif _counters_close_at_next_boot(host) and not group.profiling_group(desired):
        yield pending(f"access to the counters {_ORIGINAL_STATE}", "open until the next reboot")


@check(
    "access.module_option",
    needs="nvidia_driver",
    systems=LINUX,
    kind=Kind.INVENTORY,
    stops=(EVERYTHING,),
    why="This module option lets every user read the GPU's counters, and the host's profile does not allow that.",
    remedy="Remove the option from nvidia_driver_module_options. To allow profiling only for one group, set "
    "debug_access_group: GROUP. For every user, set debug_access_managed: true and debug_access_counters: true.",
)
def module_option_opens_no_counters(desired: Desired, host: Host) -> Findings:
    is_granted = desired.wants("debug_access") and group.counters_for_all(desired)
    if desired["debuglab_profile"] != "server" or is_granted:
        return
    for option in desired["nvidia_driver_module_options"]:
        if OPENS_COUNTERS.search(option):
            yield blocked(
                "module options that do not loosen a server", f"nvidia_driver_module_options has {option}"
            )


check(
    "access.attach",
    role="debug_access",
    systems=LINUX,
    why="When the kernel's Yama module restricts ptrace, a debugger can start a program, but can't "
    "attach to a running program.",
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
    why="cuda-gdb does not change the mode of an existing /tmp/cuda-dbg. If only the folder's owner "
    "can write to /tmp/cuda-dbg, other users can't debug.",
)
def temp_folder(desired: Desired, host: Host) -> Findings:
    folder, is_on = host.read(TempFolder), linux.keeps_temp_folder(desired)
    expected = f"{linux.TEMP_FOLDER} {'writable for all' if is_on else _ORIGINAL_STATE}"
    if is_on and folder.exists and not folder.is_folder:
        yield blocked(
            expected, "it is a link or a file", "Find out who created /tmp/cuda-dbg, then delete it."
        )
    elif not is_on:
        if faults := files.faults(linux.temp_folder_files(desired), host):
            yield drift(expected, faults)
    elif rule := folder.strict_at_boot():
        found = f"{rule['file']} gives it a strict mode at every boot"
        if rule["type"] in "zZ" or basename(rule["file"]) < basename(linux.TMPFILES):
            yield blocked(
                expected,
                found,
                "Change the line for /tmp/cuda-dbg in the reported tmpfiles.d file, or set "
                "debug_access_temp_folder: false.",
            )
        else:
            yield drift(expected, found)
    elif folder.blocks_other_users:
        yield drift(expected, f"mode {folder.mode:04o}")
    else:
        yield ok(expected, "writable" if folder.exists else "will be created at boot, or by cuda-gdb")


@check(
    "access.settings_valid",
    needs="debug_access",
    systems=LINUX,
    stops=("debug_access",),
    why="Some cuda-gdb settings are removed in later releases. cuda-gdb stops reading its start-up "
    "file at the first invalid setting.",
    remedy="Correct debug_access_cuda_gdb_settings. To list the valid settings, run `help set cuda` in cuda-gdb.",
)
def settings_valid(desired: Desired, host: Host) -> Findings:
    settings, expected = linux.debugger_settings(desired), "settings that the installed cuda-gdb accepts"
    if not settings:
        return
    users = host.read(DebuggerUsers).users
    if invalid := [setting for setting in settings if not linux.is_name_and_value(setting)]:
        yield blocked(expected, f"{invalid[0]!r} is not one name with one value")
    elif not desired["debug_access_users"]:
        yield blocked("users who get the cuda-gdb settings", "none", "List the users in debug_access_users.")
    elif missing_users := [name for name in desired["debug_access_users"] if not users.get(name)]:
        yield blocked(
            "users who get the cuda-gdb settings",
            f"there is no user {missing_users[0]}",
            "Correct debug_access_users.",
        )
    elif (debugger := tools_in_use(desired, host).get("cuda-gdb")) is None:
        yield unknown(expected, "there is no cuda-gdb to ask", "Install cuda-gdb with the nsight role.")
    elif (answer := host.read(DebuggerSettings).answers.get(debugger.path)) is None or len(
        answer.refusals
    ) < len(settings):
        yield unknown(expected, f"{debugger.path} gave no answer")
    elif refused := [
        (setting, error_message) for setting, error_message in answer.refusals.items() if error_message
    ]:
        for setting, error_message in refused:
            name = setting.split()[0]
            similar = [] if name in answer.names else difflib.get_close_matches(name, answer.names, 1)
            yield blocked(
                expected,
                f"cuda-gdb {debugger.version} refuses `set cuda {setting}`: {error_message}",
                f"Did you mean {similar[0]}?" if similar else "",
            )
    else:
        yield ok(expected, ", ".join(settings))


@check(
    "access.cuda_gdb_settings",
    role="debug_access",
    systems=LINUX,
    why="The settings in a user's ~/.cuda-gdbinit control how cuda-gdb behaves, for example whether "
    "it stops at each CUDA call that fails.",
)
def cuda_gdb_settings(desired: Desired, host: Host) -> Findings:
    settings, users = linux.debugger_settings(desired), host.read(DebuggerUsers).users
    expected = ", ".join(settings) or "no cuda-gdb settings from debuglab"
    named = [user for name in desired["debug_access_users"] if settings and (user := users.get(name))]
    unreadable = [user.file for user in users.values() if user and user.settings is None and not user.is_odd]
    invalid = [user.file for user in named if user.is_odd]
    if invalid:
        found = f"{', '.join(invalid)} is not a plain file that its user can read"
        yield blocked(
            expected,
            found,
            "Ask the user to replace their ~/.cuda-gdbinit with a regular file that they can read, or "
            "remove the user from debug_access_users.",
        )
    if changes := start_files.changes(desired, host):
        paths = ", ".join(change["path"] for change in changes)
        yield drift(expected, f"not so in {paths}", found=f"the settings differ in {paths}")
    elif unreadable:
        yield unknown(expected, f"can't read {', '.join(unreadable)}", "Run the audit as root (--become).")
    elif named and not invalid:
        yield _in_effect(desired, host, named, expected)


def _in_effect(desired: Desired, host: Host, users: list[DebuggerUser], expected: str) -> Finding:
    known = {name for answer in host.read(DebuggerSettings).answers.values() for name in answer.names}
    for user in users:
        if lines := start_files.overriding_lines(desired, user):
            found = f"the line that wins is `{lines[0]}`" if lines[0] else "its user can't change it"
            remedy = (
                "Ask the user to correct their ~/.cuda-gdbinit, or remove the user from debug_access_users."
            )
            return blocked(expected, f"{user.file}: {found}", remedy)
        if line := start_files.unknown_setting_line(desired, user, known):
            found = f"{user.file}: cuda-gdb does not list `{line}`, and reads no further than a bad line"
            return unknown(
                expected,
                found,
                "Start cuda-gdb as the user whose start-up file is reported, and remove from that file "
                "the lines that cuda-gdb rejects.",
            )
    return ok(expected, f"for {', '.join(desired['debug_access_users'])}")


@check(
    "access.debug_group",
    needs="debug_access",
    systems=LINUX,
    why="On a Jetson only the members of the group `debug` may debug the GPU.",
    remedy="Add each user to the group with `usermod --append --groups debug USER`.",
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
            blocked(
                "every user in the group debug",
                f"not {', '.join(outside)}",
                found=f"not in the group: {', '.join(outside)}",
            )
            if outside
            else ok("every user in the group debug", "all users are in the group")
        )


@check(
    "access.restored",
    role="debug_access",
    systems=LINUX,
    states=ABSENT,
    why="The inventory no longer asks for the debug_access role on this host, "
    "but a permission that the role granted is still in place.",
)
def restored(desired: Desired, host: Host) -> Findings:
    expected = f"every setting {_ORIGINAL_STATE}"
    not_found = start_files.users_not_found(host)
    only_for_them = not_found and records.record_of("debug_access", host) == {"users": not_found}
    wanted = {**linux.wanted_files(desired, host), **({} if only_for_them else {linux.RECORD: None})}
    if faults := files.faults(wanted, host) + group.faults(desired, host):
        yield drift(expected, faults)
    elif not_found and not _counters_close_at_next_boot(host):
        yield unknown(
            expected,
            f"the host can't look up {', '.join(not_found)}, whose ~/.cuda-gdbinit may still have debuglab's settings",
            f"Run again when the directory service answers. If the accounts were deleted, delete {linux.RECORD}.",
        )
    elif _counters_close_at_next_boot(host):
        yield pending(expected, "the counters are open until the next reboot")
    else:
        yield ok(expected, "nothing from debuglab is left")
