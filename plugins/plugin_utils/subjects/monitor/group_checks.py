"""Check that the members of the groups in nsight_monitor_users get their settings at log-on, and nobody else does."""

from ...core.check import ABSENT, PRESENT, Findings, blocked, drift_if, unknown
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.checks import windows_check
from ...platform.windows.settings import describe_found, differing
from ...platform.windows.store import Profiles, Users
from . import groups, members, wanted

_MAX_PROFILES_NAMED = 5


def _leftovers(desired: Desired, host: Host) -> list[str]:
    faults = [f"the task '{name}' is left over" for name in groups.stale_tasks(desired, host)]
    sids = [
        *members.former_members(desired, host),
        *members.with_unwanted_settings(host, wanted.of_any_member(desired, host)),
    ]
    if folders := sorted(host.read(Profiles).folders[sid] for sid in sids):
        more = len(folders) - _MAX_PROFILES_NAMED
        listed = ", ".join(folders[:_MAX_PROFILES_NAMED]) + (f" and {more} more" if more > 0 else "")
        faults.append(f"settings are left over in {listed}")
    return faults


@windows_check(
    "monitor.groups",
    role="nsight_monitor",
    states=PRESENT + ABSENT,
    why="A scheduled task runs a script whenever a member of a group in nsight_monitor_users logs on. The script "
    "writes that member's settings, and starts the Nsight Monitor.",
)
def group_members(desired: Desired, host: Host) -> Findings:
    names = ", ".join(group.name for group in groups.wanted_groups(desired, host).values())
    expected = f"the settings at log-on for the members of {names}" if names else "no settings for a group"
    faults = [f"no working task for {group.name}" for group in groups.without_task(desired, host)]
    if wrong := differing(
        host, wanted.logon_files(desired, host) + wanted.of_logged_on_members(desired, host)
    ):
        faults.append(describe_found(host, wrong))
    faults += _leftovers(desired, host)
    if faults or names:
        checked = ", ".join(member.name for member in host.read(Users).members.values())
        yield drift_if(faults, expected, f"in effect for {checked}" if checked else "no member is logged on")
    records = members.records_on(host)
    for sid in records.damaged:
        file = rf"{host.read(Profiles).folders[sid]}\{members.RECORD_FILE}"
        yield blocked(
            expected,
            f"{file} is damaged",
            "Delete that file. The user then keeps the present settings, also after `absent`.",
            "The file holds the user's original settings. debuglab restores nothing from a file that it can't trust.",
        )
    # A profile that can't be read matters only if groups are in use.
    if records.unreadable and (faults or names):
        yield unknown(expected, list(records.unreadable.values()))
