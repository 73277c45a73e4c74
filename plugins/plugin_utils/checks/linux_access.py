"""Linux: what lets an ordinary user debug and profile."""

import difflib

from ..linux import access, files, modprobe
from ..linux.systems import is_machine
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_access import DebuggerSettings, DebuggerUsers, Sysctl, TempFolder
from ..model.linux_kernel import DriverFiles, Kernels
from ..selection import tools_in_use
from .registry import ABSENT, LINUX, CheckFunction, Findings, blocked, check, drift, ok, pending, unknown

_AS_FOUND = "as it was found"


def _counters_wait_to_close(host: Host) -> bool:
    found = host.read(DriverFiles)
    configured = [value for _, value in found.settings_of(access.COUNTERS_OPTION)]
    return is_machine(host) and found.params.get("RmProfilingAdminOnly") == "0" and configured[-1:] != ["0"]


@check(
    "access.counters",
    role="debug_access",
    systems=LINUX,
    why="The driver keeps the GPU's counters for administrators, and Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
def counters(desired: Desired, host: Host) -> Findings:
    found, is_on = host.read(DriverFiles), access.is_on(desired, "counters")
    expected, live = "open to every user" if is_on else _AS_FOUND, found.params.get("RmProfilingAdminOnly")
    if not is_machine(host):
        if is_on and live is not None:
            yield (
                ok(expected, "open")
                if live == "0"
                else blocked(expected, "for root only", "Open them on the machine underneath.")
            )
        return
    last = found.settings_of(access.COUNTERS_OPTION)[-1:]
    if faults := modprobe.faults(access.counters_files(desired, host), host):
        yield drift(expected, "; ".join(faults))
    elif not is_on:
        if _counters_wait_to_close(host):
            yield pending(expected, "open until the next reboot")
    elif last[0][1] != "0":
        yield blocked(
            expected,
            f"{last[0][0].file} is read later, and keeps them for root",
            "Take the option out of it.",
        )
    elif live == "0":
        yield ok(expected, "open")
    elif live is None:
        yield unknown(expected, "the driver is not loaded", "Mend the driver first.")
    elif host.read(Kernels).since_boot(last[0][0].written, host.read(Kernels).next.initramfs_written):
        yield pending(expected, "for root only until the module is loaded again")
    else:
        yield blocked(
            expected,
            f"for root only, although {last[0][0].file} was there at boot",
            "Rebuild the initramfs, and reboot.",
        )


def _sysctl_check(name: str) -> CheckFunction:
    def kernel_setting(desired: Desired, host: Host) -> Findings:
        limit, live = access.ceiling(desired, name), host.read(Sysctl).settings[name].live
        expected = f"{name} {_AS_FOUND}" if limit is None else f"{name} at most {limit}"
        if live is None:
            yield ok(expected, "this kernel has no such limit")
        elif host.system.environment == "container":
            if limit is not None:
                yield (
                    ok(expected, str(live))
                    if live <= limit
                    else blocked(expected, str(live), "Set it on the container's host.")
                )
        elif file := access.overruled_by(desired, host, name):
            why = "It is read after our file. Hardening is not overruled, since the two would fight at every run."
            yield blocked(
                expected,
                f"{file} sets a higher value",
                "Exempt this host there, or turn the setting off here.",
                why,
            )
        elif access.live_change(desired, host, name) is not None:
            yield drift(expected, str(live))
        elif faults := files.faults(access.sysctl_files(desired, host, name), host):
            yield drift(expected, f"{live}, but {faults[0]}")
        elif limit is None:
            if name in access.found(host):
                yield drift(expected, "it is still on record as changed")
        else:
            yield (
                ok(expected, str(live))
                if live <= limit
                else pending(expected, f"{live}, which holds until a reboot")
            )

    return kernel_setting


check(
    "access.attach",
    role="debug_access",
    systems=LINUX,
    why="Yama lets a debugger start a program, but not attach to one that runs.",
)(_sysctl_check(access.PTRACE))
check(
    "access.perf_events",
    role="debug_access",
    systems=LINUX,
    why="Nsight Systems can't sample the CPU for a user who may not open perf events.",
)(_sysctl_check(access.PERF))


@check(
    "access.temp_folder",
    role="debug_access",
    systems=LINUX,
    why="cuda-gdb uses the folder as it finds it, so one with a strict mode locks every other user out.",
)
def temp_folder(desired: Desired, host: Host) -> Findings:
    folder, is_on = host.read(TempFolder), access.is_on(desired, "temp_folder")
    expected = f"{access.TEMP_FOLDER} {'writable for all' if is_on else _AS_FOUND}"
    if is_on and folder.exists and not folder.is_folder:
        yield blocked(expected, "it is a link or a file", "See who made it, then delete it.")
    elif is_on and folder.locks_out:
        yield drift(expected, f"mode {folder.mode:04o}")
    elif faults := files.faults(access.temp_folder_files(desired), host):
        yield drift(expected, "; ".join(faults))
    elif is_on:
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
    settings, expected = access.debugger_settings(desired), "settings that the installed cuda-gdb takes"
    if not settings:
        return
    users = host.read(DebuggerUsers).users
    if odd := [setting for setting in settings if not access.is_plain(setting)]:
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
    settings, users = access.debugger_settings(desired), host.read(DebuggerUsers).users
    expected = ", ".join(settings) or "no settings of ours"
    if changes := access.start_file_changes(desired, host):
        yield drift(expected, f"not so in {', '.join(change['path'] for change in changes)}")
    elif hidden := [user.file for user in users.values() if user and user.settings is None]:
        yield unknown(expected, f"can't read {', '.join(hidden)}", "Audit as root.")
    elif settings and any(users.values()):
        yield ok(expected, f"for {', '.join(desired['debug_access_users'])}")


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
    why="debug_access_state is absent, and something is still loosened.",
)
def restored(desired: Desired, host: Host) -> Findings:
    expected = f"every setting {_AS_FOUND}"
    if faults := files.faults({**access.wanted_files(desired, host), access.RECORD: None}, host):
        yield drift(expected, "; ".join(faults))
    elif _counters_wait_to_close(host):
        yield pending(expected, "the counters are open until the next reboot")
    else:
        yield ok(expected, "nothing of ours")
