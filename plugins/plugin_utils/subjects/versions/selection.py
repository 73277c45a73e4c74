"""Select the installed CUDA toolkit and tools that match the inventory's variables."""

from ...core.desired import Desired
from ...core.host import Host, cached_per_host
from ...core.version import Version
from .evidence import CondaFolder, Tool, Toolkit, Toolkits

_TOOLS_BY_SYSTEM = {
    "linux": ("cuda-gdb", "compute-sanitizer", "ncu", "nsys"),
    "windows": ("vse", "compute-sanitizer", "ncu", "nsys"),
}


def nsight_source(desired: Desired) -> str:
    return str(desired["nsight_source"] or desired["cuda_toolkit_source"])


def uses_conda(desired: Desired) -> bool:
    return "conda" in (desired["cuda_toolkit_source"], nsight_source(desired))


def wanted_tools(desired: Desired, host: Host) -> list[str]:
    """Return the debugging tools that the inventory wants on this host.

    Ignore tools for the other operating system, so that Linux and Windows hosts can share one nsight_tools list.
    """
    asked = desired["nsight_tools"]
    if asked is None:
        # Include Nsight Systems (nsys) only with packages: conda-forge lacks it, and so do many installed toolkits.
        return [
            t for t in _TOOLS_BY_SYSTEM[host.family] if t != "nsys" or nsight_source(desired) == "packages"
        ]
    return [tool for tool in _TOOLS_BY_SYSTEM[host.family] if tool in asked]


@cached_per_host
def toolkit_in_use(desired: Desired, host: Host) -> Toolkit | None:
    """Return the installed toolkit that matches cuda_toolkit_version.

    If that variable is unset, return the host's default toolkit, or else the newest toolkit.
    """
    return best_toolkit(desired, host, desired.version("cuda_toolkit_version"))


def best_toolkit(desired: Desired, host: Host, wanted: Version | None = None) -> Toolkit | None:
    if desired["cuda_toolkit_source"] == "conda":
        candidates: tuple[Toolkit, ...] = (host.read(CondaFolder).toolkit,)
    else:
        candidates = host.read(Toolkits).installed
    working = [t for t in candidates if t.version and (wanted is None or t.version.matches(wanted.release))]
    return max(working, key=lambda toolkit: (toolkit.default, toolkit.version), default=None)


def tools_in_use(desired: Desired, host: Host) -> dict[str, Tool]:
    toolkit = toolkit_in_use(desired, host)
    tools = dict(toolkit.tools) if toolkit else {}
    if nsight_source(desired) == "conda":
        tools = {name: tool for name, tool in tools.items() if name == "nvcc"}
        tools |= {name: tool for name, tool in host.read(CondaFolder).toolkit.tools.items() if name != "nvcc"}
    return tools
