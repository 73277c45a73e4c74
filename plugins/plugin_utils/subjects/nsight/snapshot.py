"""Describe a host's debugger and analysis tools as inventory variables."""

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ..versions import CondaFolder, Toolkit, installed_nsight, toolkit_in_use


def _tools(toolkit: Toolkit) -> Variables:
    tools = [name for name, tool in toolkit.tools.items() if name != "nvcc" and tool.version]
    return {"nsight_managed": True, "nsight_tools": tools} if tools else {}


def on_linux(desired: Desired, host: Host, found: Variables) -> Variables:
    folder, toolkit = host.read(CondaFolder), toolkit_in_use(desired, host)
    if folder.toolkit.version:
        return _tools(folder.toolkit)
    if not toolkit:
        return {}
    from_conda = {"nsight_source": "conda", **_tools(folder.toolkit)} if folder.state == "complete" else {}
    return _tools(toolkit) | from_conda


def on_windows(desired: Desired, host: Host, found: Variables) -> Variables:
    if not (toolkit := toolkit_in_use(desired, host)):
        return {}
    tools = [name for name in ("compute-sanitizer", "ncu", "nsys") if name in toolkit.tools]
    tools += ["vse"] if installed_nsight(host) else []
    return {"nsight_managed": bool(tools), "nsight_tools": tools}
