"""Plan the changes that the cuda_toolkit role makes on Windows."""

import ntpath
import re
from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.installers import Step, run_nvidia_setup, uninstall
from ...platform.windows.programs import Programs, VisualStudios
from ...platform.windows.settings import SettingsPlan, plan_settings, settings_to_restore
from ..versions import stack_of, toolkit_in_use
from . import windows
from . import windows_environment as environment

# Match any of these uninstall entries, because it is not known which entries a partial install registers.
_ENTRY = re.compile(r"_CUDA(?:Toolkit|Development|Runtimes|Document)_([0-9.]+)$")
_EXTENSIONS = r"extras\visual_studio_integration\MSBuildExtensions"


class Plan(TypedDict):
    """The input of roles/cuda_toolkit/tasks/windows.yml."""

    installs: list[Step]
    integration: dict[str, str] | None  # src, dest
    remove: list[str]
    settings: SettingsPlan


def _removal(desired: Desired, host: Host) -> Plan:
    programs = host.read(Programs).removable("cuda_toolkit")
    releases = sorted({release for program in programs for release in _ENTRY.findall(program.id)})
    # NVIDIA's uninstaller does not remove the MSBuild extension files that debuglab copied into Visual Studio.
    copies = [
        path
        for instance in host.read(VisualStudios).instances
        for path in sorted(instance.customizations)
        if any(
            ntpath.basename(path).startswith((f"CUDA {r}.", f"Nvda.Build.CudaTasks.v{r}.")) for r in releases
        )
    ]
    installs = [uninstall(desired, host, program, "toolkit.removed") for program in programs]
    # The uninstaller deletes CUDA_PATH, so restore the original value only after the uninstaller has run.
    kept = settings_to_restore(host, "cuda_toolkit", []) if programs else []
    path = environment.path_without([environment.usual_folder(host, release) for release in releases], host)
    settings = plan_settings(host, "cuda_toolkit", [setting.found_on(host) for setting in kept], edit=path)
    return {"installs": installs, "integration": None, "remove": copies, "settings": settings}


def plan(desired: Desired, host: Host) -> Plan:
    if not desired.wants("cuda_toolkit"):
        return _removal(desired, host)
    release, installed = stack_of(desired, host).toolkit, toolkit_in_use(desired, host)
    folder = environment.folder_of(desired, host)
    missing, package, installs = (
        windows.missing_components(desired, host),
        windows.toolkit_package(desired, host),
        [],
    )
    if missing and package:
        more: dict[str, Any] = {"name": f"CUDA {release}", "reboot_for": "toolkit.components"}
        if not installed and not desired["cuda_toolkit_path"] and not windows.has_broken_nvcc(host, folder):
            more["creates"] = [rf"{folder}\bin\nvcc.exe"]
        # Keep the 3 GB installer on the host if the nsight role will run it next.
        keep = bool(windows.tools_from_toolkit(desired, host))
        packages = [f"{name}_{release}" for name in missing]
        installs.append(run_nvidia_setup(desired, host, package, "cuda_toolkit", packages, keep=keep, **more))
    # Copy the MSBuild extensions, because NVIDIA's installer skips Build Tools and any Visual Studio installed later.
    target = windows.integration_folder(desired, host)
    needs_copy = target and (
        "visual_studio_integration" in missing or windows.missing_integration(desired, host)
    )
    integration = {"src": f"{folder}\\{_EXTENSIONS}\\", "dest": f"{target}\\"} if needs_copy else None
    path = (
        environment.corrected_path(desired, host)
        if installed and environment.is_managed(desired, host)
        else None
    )
    settings = plan_settings(host, "cuda_toolkit", environment.wanted_variable(desired, host), edit=path)
    return {"installs": installs, "integration": integration, "remove": [], "settings": settings}
