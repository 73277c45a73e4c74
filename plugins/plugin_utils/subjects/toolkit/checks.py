"""Check that the CUDA toolkit is installed, and is compatible with the driver and the GPUs."""

from ...core.check import EVERYTHING, Findings, blocked, check, drift, ok, unknown
from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version
from ..proof import valid_breakpoints
from ..versions import CondaFolder, Toolkits, limits_of, toolkit_in_use, toolkit_release, toolkit_releases


def _describe_installed(desired: Desired, host: Host) -> str:
    conda = desired["cuda_toolkit_source"] == "conda"
    toolkits = [host.read(CondaFolder).toolkit] if conda else host.read(Toolkits).installed
    found = [
        f"CUDA {toolkit.version} in {toolkit.path}" if toolkit.version else toolkit.tools["nvcc"].complaint
        for toolkit in toolkits
        if "nvcc" in toolkit.tools
    ]
    return "; ".join(found) or "none"


def _can_change_release(desired: Desired) -> bool:
    return desired["cuda_toolkit_source"] == "conda" and not desired["cuda_toolkit_version"]


@check(
    "toolkit.installed",
    role="cuda_toolkit",
    why="The CUDA toolkit provides nvcc, which compiles the code that you want to debug.",
)
def toolkit_installed(desired: Desired, host: Host) -> Findings:
    wanted, toolkit = desired.version("cuda_toolkit_version"), toolkit_in_use(desired, host)
    expected = f"CUDA {wanted}" if wanted else "a CUDA toolkit"
    if toolkit and toolkit.version:
        found = f"CUDA {toolkit.version} in {toolkit.path}"
        limits = limits_of(desired, host)
        if (
            _can_change_release(desired)
            and limits.fitting()
            and (objection := limits.objection(toolkit.version))
        ):
            yield drift(f"{expected} that this host can run", f"{found}, but {objection}")
        else:
            yield ok(expected, found)
    elif desired["cuda_toolkit_source"] == "existing":
        remedy = (
            "Set cuda_toolkit_path to the toolkit's folder, or set cuda_toolkit_source to conda or packages."
        )
        yield blocked(expected, _describe_installed(desired, host), remedy)
    else:
        yield drift(expected, _describe_installed(desired, host))


@check(
    "toolkit.compatible",
    needs="cuda_toolkit",
    stops=(EVERYTHING,),
    why="Each CUDA toolkit needs a minimum driver version, and supports only some GPU generations.",
    remedy="Leave cuda_toolkit_version unset to get the newest toolkit that the host can run.",
)
def toolkit_compatible(desired: Desired, host: Host) -> Findings:
    limits, toolkit = limits_of(desired, host), toolkit_in_use(desired, host)
    version = toolkit.version if toolkit else desired.version("cuda_toolkit_version")
    expected = "a toolkit that the driver and the GPUs can run"
    if version is None or len(version.parts) == 1:
        fitting = [release for release in limits.fitting() if version is None or release.matches(version)]
        if not fitting and (limits.driver or limits.generations):
            found = f"there is no such release of CUDA {version or ''}".strip()
            yield blocked(expected, found, limits.suggest_fix(version or toolkit_releases()[-1].version))
        return
    if version < toolkit_releases()[-1].version and not toolkit and not toolkit_release(version):
        yield blocked(expected, f"there is no public CUDA {version}", _suggest_next_release(version))
    elif objection := limits.objection(version):
        if not (_can_change_release(desired) and limits.fitting()):
            yield blocked(expected, f"CUDA {version.release}, but {objection}", limits.suggest_fix(version))
    elif toolkit and valid_breakpoints(desired, host):
        yield ok(
            expected,
            f"the debugger of CUDA {version.release} has stopped at a kernel breakpoint on this host",
        )
    elif limits.is_newer_than_driver(version):
        why = (
            "Programs from this toolkit run on the older driver (minor-version compatibility), but the "
            "debugger may not. Only the proof, a real debugging test, can show whether the debugger works "
            "with this driver."
        )
        found = f"CUDA {version.release} is newer than the {limits.newest_cuda} of driver {limits.driver}"
        yield unknown(expected, found, limits.suggest_fix(version), why)
    elif limits.driver and not toolkit_release(version):
        why = "The toolkit is newer than debuglab's version table."
        yield unknown(
            expected,
            f"CUDA {version.release}, driver {limits.driver}",
            "Run the proof, which tests the debugger on this host.",
            why,
        )
    elif limits.driver:
        yield ok(expected, f"CUDA {version.release}, driver {limits.driver}")


def _suggest_next_release(version: Version) -> str:
    newer = next(release.version for release in toolkit_releases() if release.version > version)
    return f'The next release is {newer}: set cuda_toolkit_version: "{newer}".'
