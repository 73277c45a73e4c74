"""Linux: the toolkit and the tools from packages."""

from collections.abc import Mapping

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
)
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.host import Host
from ...platform.linux import files
from ...platform.linux.package_files import closed_folders, packages_with_faults
from ...platform.linux.packages import Compilers, Packages
from ...platform.linux.systems import find_platform, is_machine, platform_of
from ...platform.linux.transaction import recorded_packages
from ..repositories import driver_source, origins, package_roles
from ..versions import Toolkits, limits_of, toolkit_in_use, tools_in_use
from . import toolkit_packages
from .toolkit_packages import default_release, extra_releases, folder_of, from_nvidia, installed_releases


def _applies(desired: Desired, host: Host) -> bool:
    return "cuda_toolkit" in package_roles(desired, host) and find_platform(host) is not None


def _impossibility(desired: Desired, host: Host) -> tuple[str, str] | None:
    """What is found, and the way out."""
    if not from_nvidia(desired):
        nvidias = "Set cuda_toolkit_repository: nvidia."
        driver = (
            driver_source(desired, host)
            if desired.wants("nvidia_driver")
            else next(iter(origins(desired, host)), None)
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
        damaged = list(toolkit_packages.damaged_parts(desired, host, "cuda_toolkit").values())
        yield drift_if([f"no {', '.join(faults)}"] if faults else damaged, expected, "installed")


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
        yield drift(expected, f"a login shell finds {_nvcc(found.at_login)}" if found.at_login else faults[0])
    elif (at_login := found.at_login) and at_login["release"] != str(release) and _is_for_all(desired, host):
        remedy = "Find what sets the PATH, in /etc/profile.d or /etc/environment, and put /usr/local/cuda/bin first."
        yield blocked(expected, f"a login shell finds {_nvcc(at_login)}", remedy)
    elif at_login and at_login.get("home") not in (None, "", found.default):
        remedy = "Find what sets it, in /etc/profile.d or /etc/environment, and make it /usr/local/cuda."
        yield blocked(expected, f"a login shell has CUDA_HOME at {at_login['home']}", remedy)
    else:
        yield ok(expected, "on the PATH")


def _nvcc(at_login: Mapping[str, str]) -> str:
    return f"nvcc {at_login['release']} at {at_login['path']}" if at_login["release"] else "no working nvcc"


def _is_for_all(desired: Desired, host: Host) -> bool:
    """Otherwise it proves nothing that the login shell, which runs as nobody, finds no nvcc."""
    at_login = host.read(Compilers).at_login
    return bool(at_login and at_login["release"]) or not (
        desired["verify_user"] or _for_root_alone(desired, host)
    )


def _for_root_alone(desired: Desired, host: Host) -> list[str]:
    toolkit = toolkit_in_use(desired, host)
    folders = closed_folders(host, packages_with_faults(host))
    closed = [path for path in folders if toolkit and path.startswith(toolkit.path)]
    return closed or [tool.path for tool in tools_in_use(desired, host).values() if tool.root_only]


@check(
    "toolkit.usable",
    needs="cuda_toolkit",
    systems=LINUX,
    why="The tools work for root, and for none of the people who need them.",
    remedy="Let users read and run them (`chmod -R a+rX`), or name in verify_user someone who may.",
)
def usable(desired: Desired, host: Host) -> Findings:
    # Under `local`, root may be the one user.
    if desired["debuglab_profile"] == "local" or not (paths := _for_root_alone(desired, host)):
        return
    if not any(
        role in package_roles(desired, host) and toolkit_packages.damaged_parts(desired, host, role)
        for role in ("cuda_toolkit", "nsight")
    ):
        yield blocked("tools that an ordinary user can run", f"only root can use {', '.join(paths)}")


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
    "toolkit.removed",
    effects=(Effect.DISTURBS_JOBS,),
    role="cuda_toolkit",
    systems=LINUX,
    states=ABSENT,
    why="cuda_toolkit_state is absent, and something that the role added is still there.",
)
def removed(desired: Desired, host: Host) -> Findings:
    if toolkit_packages.from_packages(desired):
        faults = ["its packages"] if recorded_packages(host, "cuda_toolkit") is not None else []
        yield leftovers(faults + files.faults(toolkit_packages.profile_files(desired, host), host))
