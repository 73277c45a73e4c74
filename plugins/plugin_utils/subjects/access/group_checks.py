"""Check that the members of debug_access_group can profile the GPUs, and that other users can't."""

from ....module_utils.profiling_rights import FIRST_BRANCH_WITH_PERFMON, HELPER, LAUNCHER
from ...core.check import LINUX, WINDOWS, Findings, blocked, check, drift, ok, pending, unknown
from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux import unit_order
from ...platform.linux.kernel import DriverFiles
from ...platform.linux.systems import is_machine
from . import group, linux

_NOGROUP = 65534
_WHY_GROUP = (
    "Only the members of debug_access_group get the permission to profile. The proof (a test with the "
    "real debugging tools) runs as a member of debug_access_group."
)
_GROUP_REMEDY = "Set debug_access_group to a group of ordinary users, and set it for Linux hosts only."
_FOR_ALL = "unset debug_access_group to let every user profile"
_UNSUPPORTED_REASONS = {
    "old_driver": (
        f"a driver before {FIRST_BRANCH_WITH_PERFMON} asks for CAP_SYS_ADMIN, which amounts to root",
        f"Set nvidia_driver_version to {FIRST_BRANCH_WITH_PERFMON} or later, or {_FOR_ALL}.",
    ),
    "old_kernel": (
        "this kernel has no CAP_PERFMON",
        f"Use Linux 5.8 or later, or driver 610 or later, or {_FOR_ALL}.",
    ),
}


@check(
    "access.group",
    needs="debug_access",
    systems=LINUX,
    stops=("debug_access",),
    why=_WHY_GROUP,
    remedy=_GROUP_REMEDY,
)
def usable_group(desired: Desired, host: Host) -> Findings:
    if not (name := group.profiling_group(desired)):
        return
    rights, expected = group.rights_of(desired, host), f"a group {name} of ordinary users"
    if rights.gid is None:
        yield blocked(expected, "there is no such group", "Create the group, or correct debug_access_group.")
    elif rights.gid in (0, _NOGROUP):
        yield blocked(
            expected,
            "it is root's or nobody's own",
            "Create a group for the users who may profile, and set debug_access_group to its name.",
            found="the group is root (gid 0) or nogroup (gid 65534)",
        )
    elif rights.user_is_member is False:
        remedy = "Set verify_user to a member of debug_access_group, or unset verify_user."
        yield blocked(expected, f"verify_user {desired['verify_user']} is no member", remedy)
    else:
        asked = {"attaching": linux.PTRACE.wanted(desired), "CPU sampling": linux.PERF.wanted(desired)}
        states = [
            f"{right} is {'not changed' if value is None else 'open to every user, as the inventory asks'}"
            for right, value in asked.items()
        ]
        yield ok(expected, f"gid {rights.gid}. These can't be limited to a group: {'; '.join(states)}")


@check("access.group", needs="debug_access", systems=WINDOWS, why=_WHY_GROUP, remedy=_GROUP_REMEDY)
def no_group_on_windows(desired: Desired, host: Host) -> Findings:
    if name := group.profiling_group(desired):
        found = "Windows opens the counters to all or to administrators, so they stay as they are"
        yield blocked(f"profiling for the group {name}", found, f"For Windows hosts, {_FOR_ALL}.")


@check(
    "access.group_counters",
    role="debug_access",
    systems=LINUX,
    why="Without permission to read the GPU's performance counters, Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
def group_counters(desired: Desired, host: Host) -> Findings:
    if not (name := group.profiling_group(desired)):
        if faults := group.faults(desired, host):
            yield drift("no profiling permission for a group", faults)
        return
    rights, expected = group.rights_of(desired, host), f"members of {name} may profile"
    if rights.gid in (None, 0, _NOGROUP):
        return
    if not is_machine(host):
        environment = host.system.environment
        yield blocked(
            expected,
            f"the driver is not this {environment}'s own",
            "Unset debug_access_group for this host.",
            found=f"this {environment} uses the driver of the machine that it runs on",
        )
    elif file := group.SERVICE.overruled_by(True, host):
        yield blocked(expected, f"{file} keeps the right from coming back at boot", f"Remove {file}.")
    elif rights.lacks_modprobe:
        found = "the driver's device for profiling is missing, and so is nvidia-modprobe, which makes it"
        yield blocked(expected, found, f"Install the package nvidia-modprobe, or {_FOR_ALL}.")
    elif faults := group.faults(desired, host):
        yield drift(expected, faults)
    elif rights.means in _UNSUPPORTED_REASONS:
        yield blocked(expected, *_UNSUPPORTED_REASONS[rights.means])
    elif not rights.can_be_granted:
        yield unknown(expected, "the driver is not loaded", "Fix the NVIDIA driver first.")
    elif rights.member is None:
        yield unknown(expected, "only root can try it as a member", "Run the audit as root (--become).")
    elif rights.means == "device":
        yield ok(expected, "members can open the profiler's device node")
    else:
        yield ok(expected, f"`{LAUNCHER.name} ncu …` gives members CAP_PERFMON")


@check(
    "access.others_refused",
    role="debug_access",
    systems=LINUX,
    why="When debug_access_group is set, users outside that group must not be able to read the GPU's "
    "performance counters.",
)
def others_refused(desired: Desired, host: Host) -> Findings:
    name = group.profiling_group(desired)
    if not (name and is_machine(host)) or (rights := group.rights_of(desired, host)).gid in (
        None,
        0,
        _NOGROUP,
    ):
        return
    expected = f"users outside {name} may not profile"
    if linux.COUNTERS.satisfies(linux.COUNTERS.after_boot(host, without_own_files=True), linux.OPEN_COUNTERS):
        lines = [
            line for line, option, __ in host.read(DriverFiles).options if option == linux.COUNTERS_OPTION
        ]
        file = [line.file for line in lines if line.file != linux.COUNTERS.file][-1]
        remedy = f"Remove {linux.COUNTERS_OPTION} from {file} and reboot, or {_FOR_ALL}."
        yield blocked(expected, f"{file} opens the counters to every user", remedy)
    elif rights.other == "":
        what = "open the profiler's device node" if rights.means == "device" else f"use {LAUNCHER}"
        yield drift(expected, f"every user can {what}")
    elif rights.also_open_to:
        file = "the profiler's device node" if rights.means == "device" else str(HELPER)
        faults = [f"the access list of {file} lets in {who}" for who in rights.also_open_to]
        yield blocked(
            expected, faults, "Remove the ACL entry with `setfacl -x`, and find the program that adds it."
        )
    elif linux.COUNTERS.now(host) == linux.OPEN_COUNTERS:
        yield pending(
            expected,
            "every user may until the next reboot",
            found="every user can profile until the next reboot",
        )
    elif linux.COUNTERS.now(host) is None:
        yield unknown(expected, "the driver is not loaded", "Fix the NVIDIA driver first.")
    elif rights.other is None:
        yield unknown(expected, "only root can try it as another user", "Run the audit as root (--become).")
    else:
        yield ok(expected, f"another user is refused ({rights.other})")


unit_order.declare_check("access.boot_order", group.SERVICE, group.boot_files)
