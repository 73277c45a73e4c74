"""The Windows registry values that allow an ordinary user to debug and profile."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.settings import Setting, SettingsPlan, dword, plan_settings
from .group import counters_for_all

DEBUGGER_INTERFACE = dword(r"SOFTWARE\NVIDIA Corporation\GPUDebugger", "EnableInterface", 1)
OPEN_COUNTERS = dword(r"SYSTEM\CurrentControlSet\Services\nvlddmkm\Global\NVTweak", "RmProfilingAdminOnly", 0)
SETTINGS = (DEBUGGER_INTERFACE, OPEN_COUNTERS)


class Plan(TypedDict):
    """The input of roles/debug_access/tasks/windows.yml."""

    settings: SettingsPlan


def debugger_interface(desired: Desired, host: Host) -> list[Setting]:
    is_on = desired.wants("debug_access") and desired["debug_access_debugger_interface"]
    return [DEBUGGER_INTERFACE] if is_on else []


def counters(desired: Desired, host: Host) -> list[Setting]:
    return [OPEN_COUNTERS] if desired.wants("debug_access") and counters_for_all(desired) else []


def wanted(desired: Desired, host: Host) -> list[Setting]:
    return debugger_interface(desired, host) + counters(desired, host)


def plan(desired: Desired, host: Host) -> Plan:
    reboot_for = {OPEN_COUNTERS.label: "access.counters"}
    return {"settings": plan_settings(host, "debug_access", wanted(desired, host), reboot_for)}
