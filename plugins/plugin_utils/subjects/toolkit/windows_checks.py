"""Check the CUDA toolkit's installer, components and Visual Studio integration on Windows."""

from ...core.check import EVERYTHING, Findings, blocked, drift, drift_if, ok
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.checks import check_removed, ok_or_pending, windows_check
from ...platform.windows.programs import Programs
from ...platform.windows.settings import describe_found, differing, settings_to_restore
from ..versions import stack_of, toolkit_in_use, toolkit_installers
from . import windows
from . import windows_environment as environment


@windows_check(
    "toolkit.installer",
    needs="cuda_toolkit",
    stops=(EVERYTHING,),
    why="debuglab needs an installer for the wanted CUDA release, and that installer accepts only the "
    "component names of its own release.",
    remedy="Set cuda_toolkit_installer to the installer of the wanted CUDA release.",
)
def toolkit_installer(desired: Desired, host: Host) -> Findings:
    release, expected = stack_of(desired, host).toolkit, "an installer with the wanted components"
    if release is None:
        return
    if unknown_names := windows.unknown_components(desired, release):
        yield blocked(
            expected, f"CUDA {release} has no {', '.join(unknown_names)}", "Correct cuda_toolkit_components."
        )
    elif windows.missing_components(desired, host) and not windows.toolkit_package(desired, host):
        known = ", ".join(str(row.version) for row in toolkit_installers())
        remedy = (
            f"Set cuda_toolkit_installer to the installer, or set cuda_toolkit_version to one of {known}."
        )
        yield blocked(
            expected, f"none is known for CUDA {desired['cuda_toolkit_version'] or release}", remedy
        )
    elif (
        desired["cuda_toolkit_installer"]
        and not toolkit_in_use(desired, host)
        and "." not in (desired["cuda_toolkit_version"] or "")
    ):
        remedy = 'Set cuda_toolkit_version to the installer\'s CUDA release, such as "12.9".'
        yield blocked(expected, "cuda_toolkit_installer is given without its release", remedy)


@windows_check(
    "toolkit.components",
    role="cuda_toolkit",
    why="On Windows, the CUDA toolkit consists of separate components. A component of the CUDA toolkit can "
    "be missing although nvcc works.",
)
def toolkit_components(desired: Desired, host: Host) -> Findings:
    expected = "the compiler's components, and the components in cuda_toolkit_components"
    if toolkit_in_use(desired, host) and desired["cuda_toolkit_source"] != "existing":
        missing = windows.missing_components(desired, host)
        yield (
            drift(expected, f"no {', '.join(missing)}")
            if missing
            else ok_or_pending(host, "toolkit.components", expected, "all")
        )


@windows_check(
    "toolkit.integration",
    role="cuda_toolkit",
    why="Without the toolkit's MSBuild extensions, Visual Studio can't load a CUDA project, and CMake "
    "finds no CUDA toolset.",
)
def toolkit_integration(desired: Desired, host: Host) -> Findings:
    folder = windows.integration_folder(desired, host)
    if folder and toolkit_in_use(desired, host):
        missing, expected = (
            windows.missing_integration(desired, host),
            f"the toolkit's extensions in {folder}",
        )
        yield drift(expected, f"no {', '.join(missing)}") if missing else ok(expected, "none is missing")


@windows_check(
    "toolkit.default",
    role="cuda_toolkit",
    why="CMake and the `nvcc` command use the toolkit that the CUDA_PATH and Path variables point to. Each "
    "CUDA toolkit installer points CUDA_PATH and Path at the release that it installs.",
)
def toolkit_default(desired: Desired, host: Host) -> Findings:
    if environment.is_managed(desired, host) and (toolkit := toolkit_in_use(desired, host)):
        wrong = differing(host, environment.wanted_variable(desired, host))
        faults = [describe_found(host, wrong)] if wrong else []
        faults += [
            rf"Path lacks {toolkit.path}\{subfolder}, or has another toolkit before it"
            for subfolder in environment.misplaced_folders(desired, host)
        ]
        yield drift_if(faults, f"{toolkit.path} as the default", "in CUDA_PATH and on Path")


def _leftovers(desired: Desired, host: Host) -> list[str]:
    programs = [program.name for program in host.read(Programs).removable("cuda_toolkit")]
    return programs + [setting.label for setting in settings_to_restore(host, "cuda_toolkit", [])]


check_removed("toolkit.removed", "cuda_toolkit", _leftovers)
