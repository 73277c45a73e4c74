"""List the registry values and files that the nsight_monitor role sets, for each user and for the machine."""

from dataclasses import replace

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.windows.settings import MACHINE, Setting, dword, survey_places
from ...platform.windows.store import Users
from .profile import profile_for, profiles_of

WPF_OFF = dword(r"Software\Microsoft\Avalon.Graphics", "DisableHWAcceleration", 1)
# Set this variable for each user, not for the whole machine. NVIDIA's own diagnostics report an error if the variable
# is in a job's environment.
ATTACHABLE = Setting("Environment", "NSIGHT_CUDA_DEBUGGER", "String", "1")
PER_USER_SETTINGS = (WPF_OFF, ATTACHABLE)


def _for_each_user(desired: Desired, host: Host, setting: Setting) -> list[Setting]:
    return (
        [replace(setting, sid=sid) for sid in host.read(Users).by_sid]
        if desired.wants("nsight_monitor")
        else []
    )


def wpf(desired: Desired, host: Host) -> list[Setting]:
    return (
        _for_each_user(desired, host, WPF_OFF) if desired["nsight_monitor_disable_wpf_acceleration"] else []
    )


def attach_variable(desired: Desired, host: Host) -> list[Setting]:
    return _for_each_user(desired, host, ATTACHABLE) if desired["nsight_monitor_cuda_attach"] else []


def monitor_profile(desired: Desired, host: Host) -> list[Setting]:
    profile = profile_for(desired, host)
    if profile is None or profile.forbidden_paths():
        return []
    of_users = [each for setting in profile.of_user for each in _for_each_user(desired, host, setting)]
    return [replace(setting, sid=MACHINE) for setting in profile.of_machine] + of_users


def nsight_monitor(desired: Desired, host: Host) -> list[Setting]:
    return wpf(desired, host) + attach_variable(desired, host) + monitor_profile(desired, host)


def survey_arguments(desired: Desired) -> Variables:
    profiles = [profile for profile in profiles_of(desired) if not profile.forbidden_paths()]
    return {
        "users": desired["nsight_monitor_users"] if desired.wants("nsight_monitor") else [],
        **survey_places("machine", (s for profile in profiles for s in profile.of_machine)),
        **survey_places("user", [*PER_USER_SETTINGS, *(s for profile in profiles for s in profile.of_user)]),
    }
