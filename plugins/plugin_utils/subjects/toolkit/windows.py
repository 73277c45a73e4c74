"""Find the toolkit components, Visual Studio integration files and Nsight tools that a Windows host lacks."""

import ntpath
from difflib import get_close_matches

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...core.version import Version
from ...platform.windows.installers import NVIDIA, Package, named_package
from ...platform.windows.programs import (
    Programs,
    ToolkitFolders,
    same_path,
)
from ...platform.windows.settings import survey_places
from ..versions import (
    components_of,
    installed_nsight,
    stack_of,
    toolkit_in_use,
    toolkit_installer,
    tools_in_use,
    wanted_tools,
)
from .windows_environment import CUDA_PATH, PATH

# Maps each tool to the component of NVIDIA's toolkit installer that contains the tool.
TOOL_COMPONENTS = {
    "vse": "nsight_vse",
    "compute-sanitizer": "sanitizer",
    "ncu": "nsight_compute",
    "nsys": "nsight_systems",
}


def toolkit_package(desired: Desired, host: Host) -> Package | None:
    toolkit, wanted = stack_of(desired, host).toolkit, desired.version("cuda_toolkit_version")
    if toolkit is None:
        return None
    row = toolkit_installer(wanted if wanted and len(wanted.parts) > 2 else toolkit)
    return named_package(
        desired, "cuda_toolkit", NVIDIA, row.url if row else None, row.sha256 if row else None
    )


def wanted_components(desired: Desired, toolkit: Version) -> list[str]:
    known = components_of(toolkit)
    asked = [name.lower() for name in desired["cuda_toolkit_components"]]
    return [name for name, component in known.items() if component.core or name in asked or "all" in asked]


def unknown_components(desired: Desired, toolkit: Version) -> list[str]:
    """Return the unknown names in cuda_toolkit_components, each with a suggestion for a similar valid name.

    NVIDIA's installer would report an unknown component only with an exit code.
    """
    known = [*components_of(toolkit), "all"]

    def hint(name: str) -> str:
        if name in TOOL_COMPONENTS.values():
            return " (use nsight_tools)"
        return "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, 1))

    return [
        name + hint(name) for name in map(str.lower, desired["cuda_toolkit_components"]) if name not in known
    ]


def missing_components(desired: Desired, host: Host) -> list[str]:
    release, installed = stack_of(desired, host).toolkit, toolkit_in_use(desired, host)
    if release is None or desired["cuda_toolkit_source"] == "existing":
        return []
    if installed is None:
        return wanted_components(desired, release)
    files, known = (
        host.read(ToolkitFolders).by_path[installed.path].files,
        components_of(release),
    )

    def is_there(name: str) -> bool:
        if known[name].files:
            return not files.isdisjoint(known[name].files)
        return host.read(Programs).package(f"{name}_{release}") is not None

    return [name for name in wanted_components(desired, release) if not is_there(name)]


def integration_folder(desired: Desired, host: Host) -> str | None:
    stack = stack_of(desired, host)
    return (
        ntpath.join(stack.instance.path, stack.studio.msbuild_folder)
        if stack.instance and stack.studio
        else None
    )


def missing_integration(desired: Desired, host: Host) -> list[str]:
    """Return the names of the toolkit's MSBuild extension files that are missing from Visual Studio."""
    toolkit, instance = toolkit_in_use(desired, host), stack_of(desired, host).instance
    if not (toolkit and instance):
        return []
    there = {path.lower() for path in instance.customizations}
    names = map(ntpath.basename, host.read(ToolkitFolders).by_path[toolkit.path].integration)
    return [name for name in names if f"{integration_folder(desired, host)}\\{name}".lower() not in there]


def missing_tools(desired: Desired, host: Host) -> list[str]:
    tools = tools_in_use(desired, host)

    def is_there(name: str) -> bool:
        if name == "vse":
            return (
                installed_nsight(host) is not None
                and installed_nsight(host) == stack_of(desired, host).nsight
            )
        return name in tools and tools[name].version is not None

    return (
        [name for name in wanted_tools(desired, host) if not is_there(name)]
        if desired.wants("nsight")
        else []
    )


def vse_package(desired: Desired) -> Package | None:
    return named_package(desired, "nsight_vse", NVIDIA, None)


def tools_from_toolkit(desired: Desired, host: Host) -> list[str]:
    return [name for name in missing_tools(desired, host) if name != "vse" or not vse_package(desired)]


def has_broken_nvcc(host: Host, folder: str) -> bool:
    """Return True if a toolkit folder, already known to have no working nvcc, still contains nvcc.exe."""
    return any(same_path(path, folder) for path in host.read(ToolkitFolders).by_path)


def survey_arguments(desired: Desired) -> Variables:
    files = [file for component in components_of().values() for file in component.files]
    path = desired["cuda_toolkit_path"]
    return {"toolkit_files": files, **survey_places("machine", [CUDA_PATH, PATH])} | (
        {"toolkit_path": path} if path else {}
    )
