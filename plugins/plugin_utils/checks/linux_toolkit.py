"""Linux: the toolkit and the tools from packages."""

from ..compatibility import limits_of
from ..linux import driver_set, files, toolkit_packages
from ..linux.systems import find_platform, is_machine, package_roles, platform_of
from ..linux.toolkit_packages import (
    default_release,
    extra_releases,
    folder_of,
    from_nvidia,
    installed_releases,
)
from ..linux.transaction import recorded_packages
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_packages import Compilers, Packages
from ..model.toolkit import Toolkits
from ..selection import nsight_source, tools_in_use, wanted_tools
from .registry import (
    ABSENT,
    EVERYTHING,
    LINUX,
    CheckFunction,
    Findings,
    blocked,
    check,
    drift,
    leftovers,
    ok,
)


def _applies(desired: Desired, host: Host, role: str = "cuda_toolkit") -> bool:
    return role in package_roles(desired, host) and find_platform(host) is not None


def _impossibility(desired: Desired, host: Host) -> tuple[str, str] | None:
    """What is found, and the way out."""
    if not from_nvidia(desired):
        nvidias = "Set cuda_toolkit_repository: nvidia."
        driver = (
            driver_set.driver_source(desired, host)
            if desired.wants("nvidia_driver")
            else next(iter(driver_set.origins(desired, host)), None)
        )
        if platform_of(host).family == "el" or extra_releases(desired):
            return "the system's archive does not have these toolkits", nvidias
        if driver != "distribution" or not is_machine(host):
            return (
                "the archive's toolkit brings the archive's driver libraries, and the driver is another",
                nvidias,
            )
        return None
    for release in extra_releases(desired):
        if len(release.parts) < 2:
            return f"cuda_toolkit_extra_versions has {release}", "Name a release, such as 12.8."
        if objection := limits_of(desired, host).objection(release):
            return f"CUDA {release}, but {objection}", "Take it off cuda_toolkit_extra_versions."
    have = {package.name for package in host.read(Packages).installed}
    paths = {
        toolkit.version.release: toolkit.path for toolkit in host.read(Toolkits).installed if toolkit.version
    }
    for release in installed_releases(desired, host):
        if toolkit_packages.package_names(desired, host, "nvcc", release)[0] not in have and paths[
            release
        ] == folder_of(release):
            return (
                f"{paths[release]} is from a runfile, not from packages",
                "Set cuda_toolkit_source: existing, or remove it.",
            )
    return None


@check(
    "toolkit.source",
    needs="cuda_toolkit",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="Packages are never installed over a toolkit of another kind, nor such that they would replace the driver.",
    remedy="Set cuda_toolkit_source to conda or existing.",
)
def toolkit_source(desired: Desired, host: Host) -> Findings:
    if _applies(desired, host):
        expected, problem = "toolkit packages that can be installed", _impossibility(desired, host)
        yield blocked(expected, *problem) if problem else ok(expected, desired["cuda_toolkit_repository"])


@check(
    "toolkit.packages",
    role="cuda_toolkit",
    systems=LINUX,
    why="nvcc answers without its headers, its libraries or the other releases that are wanted beside it.",
)
def packages(desired: Desired, host: Host) -> Findings:
    if _applies(desired, host) and (release := default_release(desired, host)):
        releases = list(dict.fromkeys([release, *extra_releases(desired)]))
        expected = f"all of CUDA {', '.join(map(str, releases))}"
        faults = toolkit_packages.lacking(desired, host, "cuda_toolkit", releases)
        faults = faults or [
            f"working nvcc {other}" for other in releases if other not in installed_releases(desired, host)
        ]
        yield drift(expected, f"no {', '.join(faults)}") if faults else ok(expected, "installed")


@check(
    "toolkit.default",
    role="cuda_toolkit",
    systems=LINUX,
    why="A plain `nvcc` must be the wanted release: /usr/local/cuda leads to it, and is on the PATH.",
)
def default(desired: Desired, host: Host) -> Findings:
    if not (_applies(desired, host) and from_nvidia(desired) and (release := default_release(desired, host))):
        return
    found, expected = host.read(Compilers), f"{folder_of(release)} as the default"
    if found.default != folder_of(release):
        problem = f"/usr/local/cuda is {found.default or 'missing'}"
        yield (
            drift(expected, problem)
            if found.default_is_alternative
            else blocked(expected, f"{problem}, made by hand", "Delete it.")
        )
    elif faults := files.faults(toolkit_packages.profile_files(desired, host), host):
        yield drift(expected, "; ".join(faults))
    else:
        yield ok(expected, "on the PATH")


@check(
    "toolkit.host_compiler",
    role="cuda_toolkit",
    systems=LINUX,
    why="nvcc hands the host code to g++, and refuses one that is newer than it knows.",
)
def host_compiler(desired: Desired, host: Host) -> Findings:
    if not (_applies(desired, host) and from_nvidia(desired) and installed_releases(desired, host)):
        return
    expected, system = "a g++ that nvcc accepts", host.read(Compilers).system
    if due := toolkit_packages.needs_compiler(desired, host):
        limits = ", ".join(f"{folder} takes up to {limit}" for folder, limit in due.items())
        yield drift(expected, f"g++ {system}, and {limits}" if system else "no g++")
    else:
        yield ok(expected, "each toolkit has one")


@check(
    "nsight.source",
    needs="nsight",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="The tools' packages install into the folder of a packaged toolkit, not into conda's.",
    remedy="Set cuda_toolkit_source: packages, or leave nsight_source unset.",
)
def tools_source(desired: Desired, host: Host) -> Findings:
    if nsight_source(desired) == "packages" and desired["cuda_toolkit_source"] == "conda":
        yield blocked("tools from where the toolkit is from", "packages beside a toolkit from conda-forge")


@check(
    "nsight.packages",
    role="nsight",
    systems=LINUX,
    why="Each toolkit needs tools of its own release, and cuda-gdb needs cuobjdump and nvdisasm to disassemble.",
)
def nsight_packages(desired: Desired, host: Host) -> Findings:
    if not (_applies(desired, host, "nsight") and (releases := installed_releases(desired, host))):
        return
    tools, expected = tools_in_use(desired, host), f"the tools of CUDA {', '.join(map(str, releases))}"
    # nsight.tools names one that is missing altogether.
    if all(name in tools and tools[name].version for name in wanted_tools(desired, host)):
        lacking = toolkit_packages.lacking(desired, host, "nsight", releases)
        yield drift(expected, f"no {', '.join(lacking)}") if lacking else ok(expected, "installed")


def _removed(role: str) -> CheckFunction:
    def removed(desired: Desired, host: Host) -> Findings:
        if (nsight_source(desired) if role == "nsight" else desired["cuda_toolkit_source"]) != "packages":
            return
        faults = ["its packages"] if recorded_packages(host, role) is not None else []
        if role == "cuda_toolkit":
            faults += files.faults(toolkit_packages.profile_files(desired, host), host)
        yield leftovers(faults)

    return removed


for _id, _role in (("toolkit.removed", "cuda_toolkit"), ("nsight.removed", "nsight")):
    check(
        _id,
        role=_role,
        systems=LINUX,
        states=ABSENT,
        why=f"{_role}_state is absent, and something that the role added is still there.",
    )(_removed(_role))
