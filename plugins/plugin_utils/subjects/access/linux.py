"""The Linux settings that allow ordinary users to debug and profile."""

import re

from ....module_utils.records import ACCESS
from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.linux import files, setting
from ...platform.linux.found_files import Files
from ...platform.linux.modprobe import COUNTERS_OPTION, ModuleOptions
from ...platform.linux.sysctl import Sysctl
from ...platform.linux.systems import find_platform
from . import group
from .linux_evidence import DebuggerUsers

RECORD = ACCESS.path
TEMP_FOLDER = "/tmp/cuda-dbg"
TMPFILES = "/etc/tmpfiles.d/debuglab.conf"
# After debuglab's module option is removed, all users can still read the GPU's counters until the next boot. This
# file records that state, and the boot deletes it.
OPEN_UNTIL_BOOT = "/run/debuglab-counters-open"

OPEN_COUNTERS = {COUNTERS_OPTION: "0"}
COUNTERS = ModuleOptions(
    name="access to the counters",
    role="debug_access",
    file="/etc/modprobe.d/debuglab-counters.conf",
    wanted=lambda desired: OPEN_COUNTERS if group.counters_for_all(desired) else None,
    reported_as={COUNTERS_OPTION: "RmProfilingAdminOnly"},
)
PTRACE = Sysctl(
    name="kernel.yama.ptrace_scope",
    role="debug_access",
    file="/etc/sysctl.d/90-ptrace-debuglab.conf",
    wanted=lambda desired: 0 if desired["debug_access_attach"] else None,
    locked_at=3,
)
PERF = Sysctl(
    name="kernel.perf_event_paranoid",
    role="debug_access",
    file="/etc/sysctl.d/90-perf-debuglab.conf",
    wanted=lambda desired: {"process": 2, "system": 0}.get(desired["debug_access_perf_events"]),
)
SETTINGS = (COUNTERS, PTRACE, PERF)


def grants(desired: Desired, host: Host) -> list[str]:
    paths = (COUNTERS.file, PTRACE.file, PERF.file, TMPFILES, RECORD, OPEN_UNTIL_BOOT)
    return sorted({*paths, group.PROGRAM, group.SETTINGS} & host.read(Files).contents.keys())


def open_until_boot_file(desired: Desired, host: Host) -> files.Wanted:
    is_closing = COUNTERS.file in host.read(Files).contents and COUNTERS.wanted_by(desired) is None
    return {OPEN_UNTIL_BOOT: files.HEADER} if is_closing and COUNTERS.now(host) == OPEN_COUNTERS else {}


def keeps_temp_folder(desired: Desired) -> bool:
    return desired.wants("debug_access") and bool(desired["debug_access_temp_folder"])


def temp_folder_files(desired: Desired) -> files.Wanted:
    """Return the tmpfiles.d file that creates cuda-gdb's temporary folder at boot.

    root creates the folder, so that no user can create it first with a stricter mode. cuda-gdb uses the same mode.
    """
    return {
        TMPFILES: f"{files.HEADER}d {TEMP_FOLDER} 0777 root root -\n" if keeps_temp_folder(desired) else None
    }


def debugger_settings(desired: Desired) -> list[str]:
    """Return each wanted cuda-gdb setting as "name value". YAML reads a bare `on` as a boolean, so booleans are
    converted back to `on` and `off`.
    """
    settings = desired["debug_access_cuda_gdb_settings"] if desired.wants("debug_access") else {}
    return [
        f"{name} {('off', 'on')[value] if isinstance(value, bool) else value}".lower()
        for name, value in sorted(settings.items())
    ]


def is_name_and_value(text: str) -> bool:
    """Return True if the text is one name and one value.

    Text in any other form than `name value` could inject a command into cuda-gdb.
    """
    return bool(re.fullmatch(r"\w+ [\w.-]+", text, re.ASCII))


def wanted_files(desired: Desired, host: Host) -> files.Wanted:
    return {**temp_folder_files(desired), **setting.wanted_files(SETTINGS, desired, host)}


def survey_arguments(desired: Desired) -> Variables:
    settings = list(filter(is_name_and_value, debugger_settings(desired)))
    return {
        "users": desired["debug_access_users"],
        "debugger_settings": settings,
        "group": group.profiling_group(desired),
        **(group.SERVICE.cycle_test_arguments(desired) if group.profiling_group(desired) else {}),
        **setting.survey_arguments([*SETTINGS, *([group.SERVICE] if group.profiling_group(desired) else [])]),
    }


def describe(desired: Desired, host: Host, found: Variables) -> Variables:
    has_system_tools = found.get("nsight_managed") and "conda" not in found.values()
    is_wanted = has_system_tools or "debug_access" in desired.named_roles or grants(desired, host)
    if not (is_wanted and host.system.privileged and find_platform(host)):
        return group.describe(host)
    users = {
        name: user.settings for name, user in host.read(DebuggerUsers).users.items() if user and user.settings
    }
    return {
        "debug_access_managed": True,
        **group.describe(host),
        "debug_access_users": sorted(users),
        "debug_access_cuda_gdb_settings": dict(
            line.split()[2:4] for lines in users.values() for line in lines
        ),
    }
