"""Check cuda-gdb, Compute Sanitizer and the Nsight profilers on Linux."""

from ...core.check import (
    ABSENT,
    EVERYTHING,
    LINUX,
    Findings,
    blocked,
    check,
    drift,
    drift_if,
    leftovers,
    ok,
    unknown,
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.host import Host
from ...platform.linux.systems import find_platform
from ...platform.linux.transaction import recorded_packages
from ..repositories import package_roles
from ..toolkit import damaged_parts, has_tools_without_nvcc, installed_releases, lacking
from ..versions import CondaFolder, nsight_source, toolkit_in_use, tools_in_use, wanted_tools


@check(
    "nsight.tools",
    role="nsight",
    follows=("cuda_toolkit",),
    systems=LINUX,
    why="The debugger, Compute Sanitizer and the profilers are installed separately from nvcc, so they "
    "can be missing although nvcc works.",
)
def nsight_tools(desired: Desired, host: Host) -> Findings:
    wanted, tools = wanted_tools(desired, host), tools_in_use(desired, host)
    expected, source = ", ".join(wanted), nsight_source(desired)
    absent = [name for name in wanted if name not in tools or not tools[name].version]
    found = [tools[name].complaint if name in tools else f"no {name}" for name in absent]
    if not absent:
        yield ok(expected, ", ".join(f"{name} {tools[name].version}" for name in wanted))
    elif source == "existing":
        yield blocked(
            expected,
            found,
            "Set nsight_source: conda to install the missing tools, or remove them from nsight_tools.",
        )
    elif source == "packages" and has_tools_without_nvcc(desired, host):
        yield unknown(
            expected,
            "their packages are installed, but their toolkit has no nvcc",
            "Repair the CUDA toolkit, so that nvcc runs.",
        )
    else:
        yield drift(expected, found)


@check(
    "nsight.debugger_matches",
    role="nsight",
    systems=LINUX,
    why="A cuda-gdb that is older than nvcc may be unable to read the device code that nvcc generates.",
)
def debugger_matches(desired: Desired, host: Host) -> Findings:
    toolkit, debugger = toolkit_in_use(desired, host), tools_in_use(desired, host).get("cuda-gdb")
    if not (toolkit and toolkit.version and debugger and debugger.version):
        return
    expected, found = f"cuda-gdb {toolkit.version.release} or newer", f"{debugger.version} at {debugger.path}"
    if debugger.version.release >= toolkit.version.release:
        yield ok(expected, found)
    elif nsight_source(desired) == "existing":
        yield blocked(expected, found, "Install the toolkit's own cuda-gdb, or set nsight_source: conda.")
    elif nsight_source(desired) == "packages" or host.read(CondaFolder).cuda != toolkit.version.release:
        yield drift(expected, found)


@check(
    "nsight.source",
    needs="nsight",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="The apt and dnf packages of the debugging tools need a CUDA toolkit that was also installed with "
    "apt or dnf. A toolkit from conda can't use debugging tools from apt or dnf.",
    remedy="Set cuda_toolkit_source: packages, or leave nsight_source unset.",
)
def tools_source(desired: Desired, host: Host) -> Findings:
    if nsight_source(desired) == "packages" and desired["cuda_toolkit_source"] == "conda":
        yield blocked(
            "tools from the same source as the toolkit", "packages beside a toolkit from conda-forge"
        )


@check(
    "nsight.packages",
    role="nsight",
    systems=LINUX,
    why="Each CUDA toolkit needs debugging tools of the same release. cuda-gdb also needs cuobjdump and "
    "nvdisasm to disassemble.",
)
def nsight_packages(desired: Desired, host: Host) -> Findings:
    if not (
        "nsight" in package_roles(desired, host)
        and find_platform(host)
        and (releases := installed_releases(desired, host))
    ):
        return
    tools, expected = tools_in_use(desired, host), f"the tools of CUDA {', '.join(map(str, releases))}"
    # If a tool is missing or does not run, the nsight.tools check reports it.
    if all(name in tools and tools[name].version for name in wanted_tools(desired, host)):
        names = lacking(desired, host, "nsight", releases)
        damaged = list(damaged_parts(desired, host, "nsight").values())
        yield drift_if([f"no {', '.join(names)}"] if names else damaged, expected, "installed")


@check(
    "nsight.removed",
    effects=(Effect.DISTURBS_JOBS,),
    role="nsight",
    systems=LINUX,
    states=ABSENT,
    why="nsight_state is absent, but packages that the nsight role installed are still on the host.",
)
def removed(desired: Desired, host: Host) -> Findings:
    if nsight_source(desired) == "packages":
        yield leftovers(["its packages"] if recorded_packages(host, "nsight") is not None else [])
