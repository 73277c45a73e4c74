"""Read and plan the registry values of Timeout Detection and Recovery (TDR), the GPU timeout of Windows."""

from dataclasses import replace
from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.windows.settings import GRAPHICS_KEY, Setting, SettingsPlan, dword, plan_settings

TDR_LEVEL = dword(GRAPHICS_KEY, "TdrLevel", 3, default=3)
TDR_DELAY = dword(GRAPHICS_KEY, "TdrDelay", 2, default=2)
TDR_DDI_DELAY = dword(GRAPHICS_KEY, "TdrDdiDelay", 5, default=5)
SETTINGS = (TDR_LEVEL, TDR_DELAY, TDR_DDI_DELAY)


class Plan(TypedDict):
    """The input of roles/tdr/tasks/windows.yml."""

    settings: SettingsPlan


def wanted(desired: Desired, host: Host) -> list[Setting]:
    if not desired.wants("tdr"):
        return []
    if not desired["tdr_enabled"]:
        return [replace(TDR_LEVEL, data=0)]
    delays = ((TDR_DELAY, desired["tdr_delay"]), (TDR_DDI_DELAY, desired["tdr_ddi_delay"]))
    return [
        TDR_LEVEL,
        *(replace(setting, data=seconds) for setting, seconds in delays if seconds is not None),
    ]


def plan(desired: Desired, host: Host) -> Plan:
    # Windows reads the TDR values only at boot.
    reboot_for = {setting.label: "tdr.settings" for setting in SETTINGS}
    return {"settings": plan_settings(host, "tdr", wanted(desired, host), reboot_for)}


def _number(host: Host, setting: Setting) -> Any:
    found = setting.found_on(host).data
    return setting.default if found is None else found


def describe(desired: Desired, host: Host, found: Variables) -> Variables:
    variables = {"tdr_managed": True, "tdr_delay": _number(host, TDR_DELAY)}
    if (ddi_delay := _number(host, TDR_DDI_DELAY)) != TDR_DDI_DELAY.default:
        variables["tdr_ddi_delay"] = ddi_delay
    return variables
