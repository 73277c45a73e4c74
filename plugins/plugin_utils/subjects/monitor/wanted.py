"""List the registry values and files that the nsight_monitor role sets, for each user and for the machine."""

from collections.abc import Iterable
from dataclasses import replace

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.windows.settings import Setting, dword, survey_places
from ...platform.windows.store import Users
from . import groups
from .profile import MonitorProfile, profile_for, profiles_of

WPF_OFF = dword(r"Software\Microsoft\Avalon.Graphics", "DisableHWAcceleration", 1)
# Set this variable for each user, not for the whole machine. NVIDIA's own diagnostics report an error if the variable
# is in a job's environment.
ATTACHABLE = Setting("Environment", "NSIGHT_CUDA_DEBUGGER", "String", "1")
PER_USER_SETTINGS = (WPF_OFF, ATTACHABLE)


def _for_each(sids: Iterable[str], settings: Iterable[Setting]) -> list[Setting]:
    return [replace(setting, sid=sid) for setting in settings for sid in sids]


def _for_each_user(desired: Desired, host: Host, *settings: Setting) -> list[Setting]:
    return _for_each(host.read(Users).by_sid, settings) if desired.wants("nsight_monitor") else []


def _usable_profile(desired: Desired, host: Host) -> MonitorProfile | None:
    profile = profile_for(desired, host)
    return None if profile is None or profile.forbidden_paths() else profile


def wpf(desired: Desired, host: Host) -> list[Setting]:
    return (
        _for_each_user(desired, host, WPF_OFF) if desired["nsight_monitor_disable_wpf_acceleration"] else []
    )


def attach_variable(desired: Desired, host: Host) -> list[Setting]:
    return _for_each_user(desired, host, ATTACHABLE) if desired["nsight_monitor_cuda_attach"] else []


def monitor_profile(desired: Desired, host: Host) -> list[Setting]:
    profile = _usable_profile(desired, host)
    return [*profile.of_machine, *_for_each_user(desired, host, *profile.of_user)] if profile else []


def of_any_member(desired: Desired, host: Host) -> list[Setting]:
    profile = _usable_profile(desired, host)
    return [
        *[WPF_OFF] * desired["nsight_monitor_disable_wpf_acceleration"],
        *[ATTACHABLE] * desired["nsight_monitor_cuda_attach"],
        *(profile.of_user if profile else ()),
    ]


def of_logged_on_members(desired: Desired, host: Host) -> list[Setting]:
    """Return the settings that the log-on script should have written. debuglab only checks them."""
    return _for_each(host.read(Users).members, of_any_member(desired, host))


def logon_files(desired: Desired, host: Host) -> list[Setting]:
    return groups.logon_files(desired, host, of_any_member(desired, host))


def nsight_monitor(desired: Desired, host: Host) -> list[Setting]:
    return [s for part in (wpf, attach_variable, monitor_profile, logon_files) for s in part(desired, host)]


def survey_arguments(desired: Desired) -> Variables:
    profiles = [profile for profile in profiles_of(desired) if not profile.forbidden_paths()]
    of_machine = [groups.SCRIPT, groups.SETTINGS, *(s for profile in profiles for s in profile.of_machine)]
    return {
        "users": desired["nsight_monitor_users"] if desired.wants("nsight_monitor") else [],
        **survey_places("machine", of_machine),
        **survey_places("user", [*PER_USER_SETTINGS, *(s for profile in profiles for s in profile.of_user)]),
    }
