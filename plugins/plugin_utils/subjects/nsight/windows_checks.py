"""Check the Nsight tools and the sample Visual Studio project on Windows."""

from ...core.check import EVERYTHING, Findings, blocked, drift, ok
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.checks import check_removed, ok_or_pending, windows_check
from .. import toolkit
from ..proof import missing_project_files, project_files, removable_project_files
from ..versions import (
    bundled_nsight,
    installed_nsight,
    nsight_source,
    stack_of,
    toolkit_in_use,
    wanted_tools,
)
from .windows_plan import removable


@windows_check(
    "nsight.tools",
    role="nsight",
    stops=(EVERYTHING,),
    why="The debugger, Compute Sanitizer and the profilers are installed separately from nvcc, so they "
    "can be missing although nvcc works.",
)
def nsight_tools(desired: Desired, host: Host) -> Findings:
    stack, wanted = stack_of(desired, host), wanted_tools(desired, host)
    # debuglab finds every tool except Nsight VSE through the toolkit. Without a toolkit, check only Nsight VSE.
    if desired.wants("cuda_toolkit") and not toolkit_in_use(desired, host):
        wanted = [name for name in wanted if name == "vse"]
        # The toolkit.installer check reports a missing installer.
        if not toolkit.toolkit_package(desired, host):
            return
    if not wanted:
        return
    missing = [name for name in toolkit.missing_tools(desired, host) if name in wanted]
    expected = ", ".join(f"vse {stack.nsight or ''}".strip() if name == "vse" else name for name in wanted)
    older = f"vse {installed_nsight(host)}" if installed_nsight(host) else "no vse"
    found = [older if name == "vse" else f"no {name}" for name in missing]
    bundled = bundled_nsight(stack.toolkit) if stack.toolkit else None
    from_toolkit = set(missing) & set(toolkit.tools_from_toolkit(desired, host))
    if not missing:
        yield ok_or_pending(host, "nsight.tools", expected, expected)
    elif from_toolkit and (
        nsight_source(desired) == "existing" or not toolkit.toolkit_package(desired, host)
    ):
        remedy = (
            "Set nsight_source: packages and cuda_toolkit_installer, or remove the missing tools "
            "from nsight_tools."
        )
        yield blocked(expected, f"{found}, and no installer", remedy)
    elif "vse" in from_toolkit and bundled and stack.nsight != bundled:
        remedy = (
            "Set nsight_vse_installer to the .msi file of the wanted Nsight VSE, or leave "
            "nsight_vse_version unset."
        )
        yield blocked(expected, f"{found}, and CUDA {stack.toolkit} comes with {bundled}", remedy)
    else:
        yield drift(expected, found)


@windows_check(
    "nsight.sample_project",
    role="nsight",
    why="Nsight Visual Studio Edition has no command line, so a person must test the debugger. The "
    "sample project stops at a breakpoint in a CUDA kernel as soon as you start debugging.",
)
def sample_project(desired: Desired, host: Host) -> Findings:
    if files := project_files(desired, host):
        missing, expected = missing_project_files(desired, host), "a project that stops in a kernel"
        yield drift(expected, f"no {', '.join(missing)}") if missing else ok(expected, list(files)[-1])


check_removed(
    "nsight.removed",
    "nsight",
    lambda desired, host: [p.name for p in removable(desired, host)] + removable_project_files(host),
)
