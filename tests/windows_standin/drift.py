"""The Windows half of the drift matrix: for each check that a role repairs, one way to break it alone."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from .classroom import only
from .machine import ENVIRONMENT, GRAPHICS, MONITOR_OPTIONS
from .programs.installers import toolkit_folder

STUDIO = r"C:\Program Files\Microsoft Visual Studio\2022\Community"
TOOLKIT = toolkit_folder("12.9")


@dataclass(frozen=True)
class Row:
    damage: Callable = lambda machine: None
    # For a check that answers a change of the inventory rather than of the host.
    variables: dict = field(default_factory=dict)
    # The rows of a group can be on one PC together, and CI repairs them in one run.
    group: str = "damaged"


def delete(path):
    def damage(machine):
        found = machine.path(path)
        shutil.rmtree(found) if found.is_dir() else found.unlink()

    return Row(damage)


def machine_value(key, **values):
    return Row(lambda machine: machine.set_values(key, **values))


def user_value(key, **values):
    def damage(machine):
        with machine.user_hive("student") as hive:
            machine.set_values(rf"{hive}\{key}", **values)

    return Row(damage)


def edit(name, change):
    def damage(machine):
        with machine.edit(name) as state:
            change(state)

    return Row(damage)


def second_gpu(**modes):
    return edit("machine", lambda state: state["gpus"][1].update(modes))


def absent(role):
    return Row(variables=only(role) | {f"{role}_state": "absent"}, group="removed")


def no_longer_wanted(**variables):
    return Row(variables=variables, group="restored")


def variables_of(checks):
    """The variables of these rows together. A role that one of the rows manages is managed."""
    pairs = [pair for check in checks for pair in ROWS[check].variables.items()]
    return dict(pairs) | {name: True for name, value in pairs if name.endswith("_managed") and value}


def _close_the_monitor(machine):
    if not machine.read()["sessions"]:
        machine.log_on("dev")
    machine.stop("Nsight.Monitor.exe")


def _change_the_port(machine):
    machine.put(rf"C:\Users\dev\{MONITOR_OPTIONS}", json.dumps({"port": 9000}))
    machine.log_on("dev")


ROWS = {
    "visual_studio.installed": delete(rf"{STUDIO}\VC\Tools\MSVC"),
    "visual_studio.removed": absent("visual_studio"),
    "driver.version": edit("machine", lambda state: state.update(driver="581.57")),
    "driver.removed": absent("nvidia_driver"),
    "toolkit.installed": delete(rf"{TOOLKIT}\bin\nvcc.exe"),
    "toolkit.components": delete(rf"{TOOLKIT}\include\cuda_runtime.h"),
    "toolkit.integration": delete(rf"{STUDIO}\MSBuild\Microsoft\VC\v170\BuildCustomizations\CUDA 12.9.props"),
    "toolkit.default": machine_value(ENVIRONMENT, CUDA_PATH=toolkit_folder("12.1"), Path=r"C:\Windows"),
    "toolkit.removed": absent("cuda_toolkit"),
    "nsight.tools": delete(r"C:\Program Files\NVIDIA Corporation\Nsight Compute 2025.2.1"),
    "nsight.sample_project": delete(r"C:\Users\Public\Documents\debuglab\cuda-12.9\breakpoint.cu"),
    "nsight.removed": absent("nsight"),
    "gpu.driver_model": second_gpu(model="WDDM", pending_model="WDDM", compute_mode="Default"),
    "gpu.ecc": second_gpu(ecc=False, pending_ecc=False),
    "gpu.compute_mode": second_gpu(compute_mode="Default"),
    "gpu.restored": no_longer_wanted(gpu_mode_gpus=[]),
    "tdr.settings": machine_value(GRAPHICS, TdrDelay=2),
    "tdr.restored": no_longer_wanted(tdr_state="absent"),
    "monitor.wpf": user_value(r"Software\Microsoft\Avalon.Graphics", DisableHWAcceleration=0),
    "monitor.attach_variable": user_value("Environment", NSIGHT_CUDA_DEBUGGER=None),
    "monitor.profile": Row(_change_the_port, group="logged on"),
    "monitor.autostart": edit("tasks", lambda tasks: tasks[0]["Settings"].update(Enabled=False)),
    "monitor.running": Row(_close_the_monitor, group="logged on"),
    "monitor.groups": Row(
        variables={"nsight_monitor_users": ["dev", "student", "students"]}, group="logged on"
    ),
    "monitor.restored": no_longer_wanted(nsight_monitor_disable_wpf_acceleration=False),
    "access.debugger_interface": machine_value(
        r"HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger", EnableInterface=None
    ),
    "access.counters": machine_value(
        r"HKLM\SYSTEM\CurrentControlSet\Services\nvlddmkm\Global\NVTweak", RmProfilingAdminOnly=1
    ),
    "access.restored": no_longer_wanted(debug_access_counters=False),
    "firewall.rules": edit("firewall", lambda rules: rules[-1].update(RemoteAddresses="*")),
}
