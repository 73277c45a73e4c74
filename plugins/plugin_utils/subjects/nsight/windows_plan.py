"""Plan the changes that the nsight role makes on Windows."""

import ntpath
from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.installers import Step, run_msiexec, run_nvidia_setup, to_uninstall, uninstall
from ...platform.windows.programs import Program, Programs
from .. import toolkit
from ..proof import missing_project_files, removable_project_files
from ..versions import stack_of

# Users report that the Nsight VSE installer hangs with Visual Studio 17.13 and newer. So Nsight VSE is installed
# separately, last, and with a shorter timeout.
_VSE_SECONDS = 1200


class Plan(TypedDict):
    """The input of roles/nsight/tasks/windows.yml."""

    installs: list[Step]
    folders: list[str]
    files: list[dict[str, str]]  # path, content
    remove: list[str]


def removable(desired: Desired, host: Host) -> list[Program]:
    return to_uninstall(desired, host, "nsight", after="nsight_monitor")


def _installs(desired: Desired, host: Host) -> list[Step]:
    stack, missing, steps = stack_of(desired, host), toolkit.missing_tools(desired, host), []
    if "vse" in missing:
        # Uninstall the same or a newer release first, because Windows Installer refuses to install over it.
        conflicting = [
            p
            for release, p in host.read(Programs).nsight_vse.items()
            if not stack.nsight or release >= stack.nsight
        ]
        steps += [uninstall(desired, host, program, "nsight.tools") for program in conflicting]
    from_toolkit, package = toolkit.tools_from_toolkit(desired, host), toolkit.toolkit_package(desired, host)
    for_vse: dict[str, Any] = {
        "name": "Nsight Visual Studio Edition",
        "reboot_for": "nsight.tools",
        "max_seconds": _VSE_SECONDS,
    }
    if package and (tools := [tool for tool in from_toolkit if tool != "vse"]):
        names = [f"{toolkit.TOOL_COMPONENTS[tool]}_{stack.toolkit}" for tool in tools]
        more: dict[str, Any] = {"name": f"Nsight ({', '.join(tools)})", "keep": "vse" in from_toolkit}
        steps.append(
            run_nvidia_setup(desired, host, package, "nsight", names, reboot_for="nsight.tools", **more)
        )
    if "vse" in missing and (msi := toolkit.vse_package(desired)):
        steps.append(run_msiexec(desired, host, msi, ["/i", msi.path_on(host)], owner="nsight", **for_vse))
    elif "vse" in missing and package:
        names = [f"{toolkit.TOOL_COMPONENTS['vse']}_{stack.toolkit}"]
        steps.append(run_nvidia_setup(desired, host, package, "nsight", names, **for_vse))
    return steps


def plan(desired: Desired, host: Host) -> Plan:
    if not desired.wants("nsight"):
        removals = [uninstall(desired, host, p, "nsight.removed") for p in removable(desired, host)]
        return {"installs": removals, "folders": [], "files": [], "remove": removable_project_files(host)}
    files = missing_project_files(desired, host)
    return {
        "installs": _installs(desired, host),
        "folders": sorted(set(map(ntpath.dirname, files))),
        "files": [{"path": path, "content": text.replace("\n", "\r\n")} for path, text in files.items()],
        "remove": [],
    }
