"""Check a CUDA toolkit that is installed from apt or dnf packages on Linux."""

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
from ...core.finding import Finding
from ...core.host import Host
from ...platform.linux import files
from ...platform.linux.package_files import inaccessible_folders, packages_with_faults
from ...platform.linux.packages import Compilers, Packages
from ...platform.linux.systems import find_platform, is_machine, platform_of
from ...platform.linux.transaction import recorded_packages
from ..repositories import driver_source, origins, package_roles
from ..versions import Toolkits, limits_of, toolkit_in_use, tools_in_use
from . import toolkit_packages
from .toolkit_packages import default_release, extra_releases, folder_of, from_nvidia, installed_releases

_INSTALLABLE = "toolkit packages that can be installed"


def _applies(desired: Desired, host: Host) -> bool:
    return "cuda_toolkit" in package_roles(desired, host) and find_platform(host) is not None


def _install_problem(desired: Desired, host: Host) -> Finding | None:
    """Return a `blocked` finding if the toolkit packages can't be installed, or else None."""
    if not from_nvidia(desired):
        use_nvidia = "Set cuda_toolkit_repository: nvidia."
        driver = (
            driver_source(desired, host)
            if desired.wants("nvidia_driver")
            else next(iter(origins(desired, host)), None)
        )
        if platform_of(host).family == "el" or extra_releases(desired):
            return blocked(
                _INSTALLABLE,
                "the system's archive does not have these toolkits",
                use_nvidia,
                found="the distribution's repository does not have the requested toolkits",
            )
        if driver != "distribution" or not is_machine(host):
            return blocked(
                _INSTALLABLE,
                "the archive's toolkit brings the archive's driver libraries, and the driver is another",
                use_nvidia,
                found="the distribution's toolkit packages would install the distribution's driver libraries, "
                "but the host does not get its driver from the distribution's packages",
            )
        return None
    for release in extra_releases(desired):
        if len(release.parts) < 2:
            return blocked(
                _INSTALLABLE,
                f"cuda_toolkit_extra_versions has {release}",
                "Give a major and a minor version, such as 12.8.",
            )
        if objection := limits_of(desired, host).objection(release):
            return blocked(
                _INSTALLABLE,
                f"CUDA {release}, but {objection}",
                f"Remove {release} from cuda_toolkit_extra_versions.",
            )
    have = {package.name for package in host.read(Packages).installed}
    paths = {
        toolkit.version.release: toolkit.path for toolkit in host.read(Toolkits).installed if toolkit.version
    }
    for release in installed_releases(desired, host):
        if toolkit_packages.package_names(desired, host, "nvcc", release)[0] not in have and paths[
            release
        ] == folder_of(release):
            return blocked(
                _INSTALLABLE,
                f"{paths[release]} is from a runfile, not from packages",
                "Set cuda_toolkit_source: existing, or remove the toolkit that NVIDIA's runfile installed.",
            )
    return None


@check(
    "toolkit.source",
    needs="cuda_toolkit",
    systems=LINUX,
    stops=(EVERYTHING,),
    why="debuglab does not install toolkit packages over a toolkit that was installed in another way, or "
    "if the packages would replace the driver.",
    remedy="Set cuda_toolkit_source to conda or existing.",
)
def toolkit_source(desired: Desired, host: Host) -> Findings:
    if _applies(desired, host):
        yield _install_problem(desired, host) or ok(_INSTALLABLE, desired["cuda_toolkit_repository"])


@check(
    "toolkit.packages",
    role="cuda_toolkit",
    systems=LINUX,
    why="nvcc can run even if other toolkit packages are missing, such as headers, libraries or the "
    "releases in cuda_toolkit_extra_versions.",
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
    why="The `nvcc` command must run the wanted CUDA release. /usr/local/cuda must point to the wanted "
    "release, and /usr/local/cuda/bin must be on the PATH.",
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
            else blocked(expected, f"{problem}, made by hand", "Delete /usr/local/cuda.")
        )
    elif faults := files.faults(toolkit_packages.profile_files(desired, host), host):
        yield drift(expected, f"a login shell finds {_nvcc(found.at_login)}" if found.at_login else faults[0])
    elif (
        (at_login := found.at_login)
        and at_login["release"] != str(release)
        and _login_shell_is_representative(desired, host)
    ):
        remedy = (
            "Find where the PATH is set, in /etc/profile.d or /etc/environment, and put "
            "/usr/local/cuda/bin first."
        )
        yield blocked(expected, f"a login shell finds {_nvcc(at_login)}", remedy)
    elif at_login and at_login.get("home") not in (None, "", found.default):
        remedy = "Find where CUDA_HOME is set, in /etc/profile.d or /etc/environment, and set it to /usr/local/cuda."
        yield blocked(expected, f"a login shell has CUDA_HOME at {at_login['home']}", remedy)
    else:
        yield ok(expected, "on the PATH")


def _nvcc(at_login: Mapping[str, str]) -> str:
    return f"nvcc {at_login['release']} at {at_login['path']}" if at_login["release"] else "no working nvcc"


def _login_shell_is_representative(desired: Desired, host: Host) -> bool:
    """Return True if the nvcc that a test login shell found, or did not find, is what real users would get.

    The test shell runs as the user nobody. If only certain users can read the toolkit, real users may find nvcc even
    though the test shell does not.
    """
    at_login = host.read(Compilers).at_login
    return bool(at_login and at_login["release"]) or not (
        desired["verify_user"] or _root_only_paths(desired, host)
    )


def _root_only_paths(desired: Desired, host: Host) -> list[str]:
    toolkit = toolkit_in_use(desired, host)
    folders = inaccessible_folders(host, packages_with_faults(host))
    closed = [path for path in folders if toolkit and path.startswith(toolkit.path)]
    return closed or [tool.path for tool in tools_in_use(desired, host).values() if tool.root_only]


@check(
    "toolkit.usable",
    needs="cuda_toolkit",
    systems=LINUX,
    why="If only root can read or run the CUDA tools, ordinary users can't build or debug.",
    remedy="Let all users read and run the toolkit's files (`chmod -R a+rX`), or set verify_user to a user "
    "who has access.",
)
def usable(desired: Desired, host: Host) -> Findings:
    # With debuglab_profile: local, root may be the only user.
    if desired["debuglab_profile"] == "local" or not (paths := _root_only_paths(desired, host)):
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
    why="nvcc uses g++ to compile host code, and refuses a g++ that is newer than the toolkit supports.",
)
def host_compiler(desired: Desired, host: Host) -> Findings:
    if not (_applies(desired, host) and from_nvidia(desired) and installed_releases(desired, host)):
        return
    expected, system = "a g++ that nvcc accepts", host.read(Compilers).system
    if unsupported := toolkit_packages.needs_compiler(desired, host):
        limits = ", ".join(f"{folder} takes up to {limit}" for folder, limit in unsupported.items())
        yield drift(expected, f"g++ {system}, and {limits}" if system else "no g++")
    else:
        yield ok(expected, "each toolkit has a supported g++")


@check(
    "toolkit.removed",
    effects=(Effect.DISTURBS_JOBS,),
    role="cuda_toolkit",
    systems=LINUX,
    states=ABSENT,
    why="cuda_toolkit_state is absent, but packages or files that the cuda_toolkit role added are still on the host.",
)
def removed(desired: Desired, host: Host) -> Findings:
    if toolkit_packages.from_packages(desired):
        faults = ["its packages"] if recorded_packages(host, "cuda_toolkit") is not None else []
        yield leftovers(faults + files.faults(toolkit_packages.profile_files(desired, host), host))
