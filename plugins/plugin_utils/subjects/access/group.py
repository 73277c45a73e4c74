"""Allow one Unix group to profile the GPUs.

At every boot, debuglab's systemd service grants the group the permission to profile, with the method that the loaded
NVIDIA driver supports.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from ....module_utils import profiling_rights
from ....module_utils.records import record_text
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.subject import Variables, always
from ...platform.linux import files
from ...platform.linux.found_files import Files
from ...platform.linux.systems import is_machine
from ...platform.linux.unit import Unit

PROGRAM = "/usr/local/lib/debuglab/profiling_rights.py"
SETTINGS = str(profiling_rights.SETTINGS)
SERVICE = Unit(name="debuglab-profiling.service", role="debug_access", wanted=always, is_ours=True)


@dataclass(frozen=True)
class GroupRights:
    PROBE: ClassVar[str] = "group_rights"
    group: str | None
    has_helper: bool
    gid: int | None = None  # None if there is no such group
    means: str = ""  # how the driver can grant the permission, or why it can't; see profiling_rights.means
    node_is_reset: bool = False
    # the device node is missing, and so is nvidia-modprobe, which creates the node
    lacks_modprobe: bool = False
    has_launcher: bool = False
    user_is_member: bool | None = None  # whether verify_user is in the group; None if there is no such user
    # The kernel's error when a group member tries to profile. Empty if it succeeds, and None if it was not tried.
    member: str | None = None
    other: str | None = None  # the kernel's error when a user outside the group tries to profile
    also_open_to: Sequence[str] = ()  # users and groups outside the group that have access through an ACL

    @property
    def can_be_granted(self) -> bool:
        return self.means in ("device", "capability")


def implied_defaults(given: Mapping[str, Any]) -> Variables:
    """Return the variable defaults that follow from setting debug_access_group.

    Some permissions can't be limited to a group. Permissions that can't be limited to a group stay off unless the
    inventory turns them on explicitly.
    """
    if not given.get("debug_access_group"):
        return {}
    return {
        "debug_access_managed": True,
        "debug_access_attach": False,
        "debug_access_perf_events": "off",
        "debug_access_debugger_interface": False,
    }


def profiling_group(desired: Desired) -> str | None:
    is_on = desired.wants("debug_access") and desired["debug_access_counters"]
    return desired["debug_access_group"] if is_on else None


def counters_for_all(desired: Desired) -> bool:
    return bool(desired["debug_access_counters"] and not desired["debug_access_group"])


def rights_of(desired: Desired, host: Host) -> GroupRights:
    rights = host.read(GroupRights)
    if rights.group != profiling_group(desired):
        raise Unobserved(f"the survey did not test the permissions of the group {profiling_group(desired)}")
    return rights


@cache
def _program() -> str:
    return Path(profiling_rights.__file__).read_text(encoding="utf-8")


def inline_program_command() -> tuple[str, ...]:
    """Return a command that grants or revokes the group's profiling permission, as the settings file says.

    The command contains the program's source, so it also works on a host where the program is not installed.
    """
    return ("/usr/bin/env", "python3", "-I", "-c", _program(), SETTINGS)


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    if not (profiling_group(desired) and is_machine(host) and (rights := rights_of(desired, host)).gid):
        return {PROGRAM: None, SETTINGS: None, **SERVICE.own_files(None)}
    # Store the numeric gid, because a directory service such as LDAP may not answer yet when the service runs.
    settings = record_text({"group": rights.group, "gid": rights.gid})
    return {PROGRAM: _program(), SETTINGS: settings, **SERVICE.enabled_files(host)}


def faults(desired: Desired, host: Host) -> list[str]:
    """Return the problems with the group's profiling permission that the debug_access role would fix."""
    wanted = boot_files(desired, host)
    found = files.faults(wanted, host)
    if not wanted[SETTINGS]:
        # The survey may not have run the group_rights probe.
        with suppress(Unobserved):
            found += [f"{profiling_rights.HELPER} is there"] * host.read(GroupRights).has_helper
        return found
    rights = rights_of(desired, host)
    if not rights.has_launcher:
        found.append(f"{profiling_rights.LAUNCHER} is missing or different")
    if rights.has_helper and rights.means not in ("capability", "no_driver"):
        found.append(f"{profiling_rights.HELPER} gives CAP_PERFMON, which this driver has no need of")
    if rights.can_be_granted and rights.member:
        found.append(f"a member is refused ({rights.member})")
    elif rights.node_is_reset:
        found.append("NVIDIA's tools will give the profiler's device node back to root")
    return found


def plan(desired: Desired, host: Host) -> tuple[files.Wanted, bool, files.Wanted]:
    """Return the files to write, whether to run profiling_rights.py, and the files to remove after it has run."""
    wanted = boot_files(desired, host)
    is_open = wanted[SETTINGS] and rights_of(desired, host).other == ""
    if not (faults(desired, host) or is_open):
        return {}, False, {}
    # The program is also needed to revoke the permission, so it is removed last.
    return {**wanted, PROGRAM: _program()}, True, {} if wanted[PROGRAM] else {PROGRAM: None}


@dataclass(frozen=True)
class _Settings:
    group: str


def describe(host: Host) -> Variables:
    settings = host.read(Files).record(SETTINGS, _Settings)
    return {"debug_access_managed": True, "debug_access_group": settings.group} if settings else {}
