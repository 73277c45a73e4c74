"""Check that Visual Studio is installed with the C++ tools."""

from ...core.check import EVERYTHING, Findings, blocked, drift, ok, pending
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.checks import awaits_reboot, check_removed, windows_check
from ..versions import edition_to_install, stack_of
from . import windows


@windows_check(
    "visual_studio.installed",
    role="visual_studio",
    stops=(EVERYTHING,),
    why="nvcc needs Microsoft's C++ compiler for host code, and the Nsight VSE debugger is an extension "
    "of Visual Studio.",
)
def studio_installed(desired: Desired, host: Host) -> Findings:
    stack = stack_of(desired, host)
    instance, year = stack.instance, stack.studio.year if stack.studio else ""
    edition = instance.edition if instance else edition_to_install(desired, host)
    expected = f"Visual Studio {year} {edition} with the C++ tools"
    if instance is None and windows.studio_package(desired, host) is None:
        remedy = (
            "Set visual_studio_installer to the installer (bootstrapper) of this edition, or choose "
            "another visual_studio_edition."
        )
        yield blocked(expected, "none, and Microsoft has no public download of it", remedy)
    elif instance is None:
        yield drift(expected, "none")
    elif instance.awaits_reboot or awaits_reboot(host, "visual_studio.installed"):
        yield pending(expected, f"{instance.path}, whose installer asks for a reboot")
    elif windows.studio_is_damaged(instance):
        yield drift(expected, f"{instance.path} is incomplete")
    elif missing := windows.missing_studio_components(desired, instance):
        yield drift(expected, f"{instance.path} lacks {', '.join(missing)}")
    else:
        yield ok(expected, f"MSVC {instance.toolsets[0]} in {instance.path}")


check_removed(
    "visual_studio.removed",
    "visual_studio",
    lambda _, host: [vs.path for vs in windows.studios_installed_by_debuglab(host)],
)
