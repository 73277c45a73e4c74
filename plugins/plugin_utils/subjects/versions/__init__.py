"""Decide which drivers, toolkits, compilers and tools are compatible, and find the versions that a host has."""

from ...core.subject import Subject
from .compatibility import limits_of
from .evidence import CondaFolder, Tool, Toolkit, Toolkits
from .releases import (
    bundled_nsight,
    components_of,
    debuggers_for,
    has_driver,
    has_monitor,
    nsight_limit,
    platform_toolset_of,
    studio_releases,
    toolkit_installer,
    toolkit_installers,
    toolkit_with_nsight,
)
from .selection import nsight_source, toolkit_in_use, tools_in_use, uses_conda, wanted_tools
from .toolkits import toolkit_release, toolkit_releases
from .windows_stack import (
    edition_to_install,
    installed_nsight,
    monitor_program,
    stack_of,
    usable_toolset,
    wants_ide,
    wants_two_machines,
    wants_vse,
)

SUBJECT = Subject(probes=("toolkits",), probes_when=lambda desired: desired["cuda_toolkit_source"] != "conda")
