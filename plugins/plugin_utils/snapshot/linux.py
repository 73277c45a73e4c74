"""What a Linux host's survey says of its variables."""

from typing import Any

from ..linux import driver_set, toolkit_packages
from ..linux.systems import find_platform, is_machine
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_access import DebuggerUsers
from ..model.linux_firewall import PacketFilter
from ..model.linux_packages import Packages
from ..model.toolkit import CondaFolder, Toolkit, Toolkits
from ..selection import toolkit_in_use

Variables = dict[str, Any]


def describe_linux(desired: Desired, host: Host) -> Variables:
    variables = _toolkit(desired, host)
    if not (host.system.privileged and find_platform(host)):
        return variables
    if is_machine(host) and (version := driver_set.installed_version(host)):
        variables |= {
            "nvidia_driver_managed": True,
            "nvidia_driver_version": str(version),
            "nvidia_driver_source": driver_set.driver_source(desired, host),
            "nvidia_driver_module": driver_set.installed_module(host) or "auto",
        }
        desktops = {
            name
            for recipe in driver_set.recipes_for(desired, host, version.major)
            for name in recipe.desktop.values()
        }
        variables["nvidia_driver_desktop"] = bool(desktops & host.read(Packages).names)
    if variables.get("nsight_managed") and "conda" not in variables.values():
        variables |= {"debug_access_managed": True, **_debugger_settings(host)}
    if rules := host.read(PacketFilter).own_rules:
        variables |= {
            "debug_firewall_managed": True,
            "debug_firewall_clients": [str(source) for rule in rules for source in rule.sources],
            "debug_firewall_ports": sorted({port for rule in rules for port in rule.ports}),
        }
    return variables


def _toolkit(desired: Desired, host: Host) -> Variables:
    folder, system = host.read(CondaFolder), toolkit_in_use(desired, host)
    if folder.toolkit.version:
        variables = {
            "cuda_toolkit_source": "conda",
            "cuda_toolkit_version": str(folder.toolkit.version.release),
        }
        return {"cuda_toolkit_managed": True, **variables, **_tools(folder.toolkit)}
    if not (system and system.version):
        return {}
    names, release = host.read(Packages).names, system.version.release
    found: Variables = {"cuda_toolkit_managed": True, "cuda_toolkit_version": str(release), **_tools(system)}
    if toolkit_packages.package_names(desired, host, "nvcc", release)[0] in names:
        releases = {toolkit.version.release for toolkit in host.read(Toolkits).installed if toolkit.version}
        others = [
            r
            for r in sorted(releases - {release})
            if toolkit_packages.package_names(desired, host, "nvcc", r)[0] in names
        ]
        found |= {"cuda_toolkit_source": "packages", "cuda_toolkit_extra_versions": list(map(str, others))}
    elif "nvidia-cuda-toolkit" in names:
        found |= {"cuda_toolkit_source": "packages", "cuda_toolkit_repository": "distribution"}
    else:
        found["cuda_toolkit_source"] = "existing"
    if folder.state == "complete":
        found |= {"nsight_source": "conda", **_tools(folder.toolkit)}
    return found


def _tools(toolkit: Toolkit) -> Variables:
    tools = [name for name, tool in toolkit.tools.items() if name != "nvcc" and tool.version]
    return {"nsight_managed": True, "nsight_tools": tools} if tools else {}


def _debugger_settings(host: Host) -> Variables:
    users = {
        name: user.settings for name, user in host.read(DebuggerUsers).users.items() if user and user.settings
    }
    settings = dict(line.split()[2:4] for lines in users.values() for line in lines)
    return {"debug_access_users": sorted(users), "debug_access_cuda_gdb_settings": settings}
