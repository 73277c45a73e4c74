"""Plan the changes that the nvidia_driver role makes on Windows."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host, PciBus
from ...platform.windows.installers import Step, run_nvidia_setup, uninstall
from ...platform.windows.store import Records
from ..toolkit import toolkit_package
from . import windows


class Plan(TypedDict):
    """The input of roles/nvidia_driver/tasks/windows.yml."""

    installs: list[Step]


def plan(desired: Desired, host: Host) -> Plan:
    if not desired.wants("nvidia_driver"):
        programs = windows.removable(desired, host)
        return {"installs": [uninstall(desired, host, program, "driver.removed") for program in programs]}
    package = windows.driver_package(desired, host)
    done = windows.wanted_driver_if_installed(desired, host) or "driver.version" in host.read(Records).pending
    if done or not (package and host.read(PciBus).gpus):
        return {"installs": []}
    step = run_nvidia_setup(
        desired,
        host,
        package,
        "nvidia_driver",
        ["Display.Driver"],
        name=f"NVIDIA driver {desired['nvidia_driver_version'] or ''}".strip(),
        reboot_for="driver.version",
        keep=package == toolkit_package(desired, host),
    )
    return {"installs": [step]}
