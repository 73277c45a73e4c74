"""What is installed on Windows: Visual Studio, the driver, the toolkit's parts and Nsight's tools."""

from collections.abc import Callable
from functools import partial

from ..compatibility import limits_of
from ..model.desired import Desired
from ..model.host import Host, PciBus, SmiRun
from ..model.version import Version
from ..selection import nsight_source, toolkit_in_use, wanted_tools
from ..windows import releases, software
from ..windows.sample_project import missing_project_files, own_project_files, project_files
from ..windows.stack import edition_to_install, installed_nsight, stack_of, way_out
from .registry import ABSENT, EVERYTHING, Findings, blocked, drift, ok, pending
from .windows_shared import awaits_reboot, settled, windows_check

_CHECKSUMS = [
    f"{prefix}_checksum" for prefix in ("visual_studio", "nvidia_driver", "cuda_toolkit", "nsight_vse")
]

_LIMITS = {
    "tdr_delay": 86400,
    "tdr_ddi_delay": 86400,
    "nsight_monitor_port": 65535,
    "debuglab_installer_timeout": 86400,
}


@windows_check(
    "windows.supported",
    stops=(EVERYTHING,),
    why="The installers that debuglab runs are for 64-bit Windows 10, 11 and Server on x86.",
    remedy="Leave this host out of the inventory.",
)
def supported(desired: Desired, host: Host) -> Findings:
    system, expected = host.system, "Windows 10 or newer on AMD64, and variables that suit it"
    checksums = {name: desired[name].lower().removeprefix("sha256:") for name in _CHECKSUMS if desired[name]}
    if (system.version or Version.parse("0")).major < 10 or system.machine != "AMD64":
        yield blocked(expected, f"Windows {system.version} on {system.machine}")
    elif bad := [
        name for name, digits in checksums.items() if len(digits) != 64 or digits.strip("0123456789abcdef")
    ]:
        why = "An installer's checksum is its SHA-256."
        yield blocked(
            expected, f"{bad[0]} is not 64 hexadecimal digits", "Take it from Get-FileHash or sha256sum.", why
        )
    elif wild := [
        name for name, most in _LIMITS.items() if desired[name] is not None and not 0 < desired[name] <= most
    ]:
        remedy = f"Give it a value from 1 to {_LIMITS[wild[0]]}."
        yield blocked(
            expected, f"{wild[0]} is {desired[wild[0]]}", remedy, "Windows has no use for that number."
        )
    else:
        yield ok(expected, f"Windows {system.version}")


@windows_check(
    "windows.versions",
    stops=(EVERYTHING,),
    why="nvcc takes only some MSVC versions, and each Nsight VSE only some Visual Studios and set-ups.",
    remedy="Leave cuda_toolkit_version and visual_studio_version unset to get a set that works.",
)
def versions(desired: Desired, host: Host) -> Findings:
    if not (desired.wants("cuda_toolkit") or desired.wants("nsight")):
        return
    stack, expected = stack_of(desired, host), "a toolkit, Visual Studio and Nsight that work together"
    parts = {
        "CUDA": stack.toolkit,
        "Visual Studio": stack.studio and stack.studio.year,
        "Nsight VSE": stack.nsight,
    }
    if stack.objection:
        yield blocked(expected, stack.objection, way_out(desired, host))
    elif any(parts.values()):
        yield ok(expected, ", ".join(f"{name} {version}" for name, version in parts.items() if version))


@windows_check(
    "visual_studio.installed",
    role="visual_studio",
    stops=(EVERYTHING,),
    why="nvcc hands host code to Microsoft's C++ compiler, and Nsight VSE is an extension of the IDE.",
)
def studio_installed(desired: Desired, host: Host) -> Findings:
    stack = stack_of(desired, host)
    instance, year = stack.instance, stack.studio.year if stack.studio else ""
    edition = instance.edition if instance else edition_to_install(desired, host)
    expected = f"Visual Studio {year} {edition} with the C++ tools"
    if instance is None and software.studio_package(desired, host) is None:
        remedy = "Name its bootstrapper in visual_studio_installer, or choose another visual_studio_edition."
        yield blocked(expected, "none, and Microsoft has no public download of it", remedy)
    elif instance is None:
        yield drift(expected, "none")
    elif awaits_reboot(host, "visual_studio.installed"):
        yield pending(expected, f"{instance.path}, whose installer asks for a reboot")
    elif software.studio_is_damaged(instance):
        yield drift(expected, f"{instance.path} is incomplete")
    elif missing := software.missing_studio_components(desired, instance):
        yield drift(expected, f"{instance.path} lacks {', '.join(missing)}")
    else:
        yield ok(expected, f"MSVC {instance.toolsets[0]} in {instance.path}")


@windows_check(
    "driver.version",
    role="nvidia_driver",
    stops=(EVERYTHING,),
    why="The driver decides which toolkits run, and which GPUs the debugger can stop.",
)
def driver_version(desired: Desired, host: Host) -> Findings:
    wanted, smi = desired.version("nvidia_driver_version"), host.read(SmiRun).smi
    expected = f"driver {wanted}" if wanted else "a driver"
    found = f"driver {smi.driver_version}" if smi else "no working driver"
    too_old = [
        g
        for g in limits_of(desired, host).generations
        if wanted and g.last_driver and wanted.major > g.last_driver.major
    ]
    if too_old:
        remedy = f"Choose a driver of branch {too_old[0].last_driver} or older in nvidia_driver_version."
        yield blocked(expected, f"it no longer serves {too_old[0].name} GPUs", remedy)
    elif awaits_reboot(host, "driver.version"):
        yield pending(expected, "its installer asks for a reboot")
    elif version := software.driver_in_place(desired, host):
        yield ok(expected, f"driver {version}")
    elif not host.read(PciBus).gpus:
        return
    elif software.driver_package(desired, host):
        yield drift(expected, found)
    else:
        remedy = 'Give an exact nvidia_driver_version, such as "581.57", or name a file in nvidia_driver_installer.'
        yield blocked(
            expected,
            f"{found}, and no installer is named",
            remedy,
            "NVIDIA has no list of Windows drivers to choose from.",
        )


@windows_check(
    "toolkit.installer",
    needs="cuda_toolkit",
    stops=(EVERYTHING,),
    why="The toolkit's installer has to be known, and takes only the components of its own release.",
    remedy="Name it in cuda_toolkit_installer.",
)
def toolkit_installer(desired: Desired, host: Host) -> Findings:
    release, expected = stack_of(desired, host).toolkit, "an installer with the wanted components"
    if release is None:
        return
    if strangers := software.unknown_components(desired, release):
        yield blocked(
            expected, f"CUDA {release} has no {', '.join(strangers)}", "Correct cuda_toolkit_components."
        )
    elif software.missing_components(desired, host) and not software.toolkit_package(desired, host):
        known = ", ".join(str(row.version) for row in releases.toolkit_installers())
        remedy = f"Name it in cuda_toolkit_installer, or choose one of {known}."
        yield blocked(
            expected, f"none is known for CUDA {desired['cuda_toolkit_version'] or release}", remedy
        )
    elif (
        desired["cuda_toolkit_installer"]
        and not toolkit_in_use(desired, host)
        and "." not in (desired["cuda_toolkit_version"] or "")
    ):
        remedy = 'Set cuda_toolkit_version to its release, such as "12.9".'
        yield blocked(expected, "cuda_toolkit_installer is given without its release", remedy)


@windows_check(
    "toolkit.components",
    role="cuda_toolkit",
    why="Only the named components of the toolkit are installed, and each can be lost alone.",
)
def toolkit_components(desired: Desired, host: Host) -> Findings:
    expected = "the compiler's components, and those of cuda_toolkit_components"
    if toolkit_in_use(desired, host) and desired["cuda_toolkit_source"] != "existing":
        missing = software.missing_components(desired, host)
        yield (
            drift(expected, f"no {', '.join(missing)}")
            if missing
            else settled(host, "toolkit.components", expected, "all")
        )


@windows_check(
    "toolkit.integration",
    role="cuda_toolkit",
    why="Without the toolkit's MSBuild extensions, no CUDA project loads, and CMake finds no CUDA toolset.",
)
def toolkit_integration(desired: Desired, host: Host) -> Findings:
    folder = software.integration_folder(desired, host)
    if folder and toolkit_in_use(desired, host):
        missing, expected = (
            software.missing_integration(desired, host),
            f"the toolkit's extensions in {folder}",
        )
        yield drift(expected, f"no {', '.join(missing)}") if missing else ok(expected, "none is missing")


@windows_check(
    "nsight.tools",
    role="nsight",
    stops=(EVERYTHING,),
    why="The debugger, the memory checker and the profilers are separate programs beside nvcc.",
)
def nsight_tools(desired: Desired, host: Host) -> Findings:
    stack, wanted = stack_of(desired, host), wanted_tools(desired, host)
    # All but VSE are found through the toolkit, so its loss is not theirs.
    if desired.wants("cuda_toolkit") and not toolkit_in_use(desired, host):
        wanted = [name for name in wanted if name == "vse"]
        # toolkit.installer says so.
        if not software.toolkit_package(desired, host):
            return
    if not wanted:
        return
    missing = [name for name in software.missing_tools(desired, host) if name in wanted]
    expected = ", ".join(f"vse {stack.nsight or ''}".strip() if name == "vse" else name for name in wanted)
    older = f"vse {installed_nsight(host)}" if installed_nsight(host) else "no vse"
    found = "; ".join(older if name == "vse" else f"no {name}" for name in missing)
    bundled = releases.bundled_nsight(stack.toolkit) if stack.toolkit else None
    from_toolkit = set(missing) & set(software.tools_from_toolkit(desired, host))
    if not missing:
        yield settled(host, "nsight.tools", expected, expected)
    elif from_toolkit and (
        nsight_source(desired) == "existing" or not software.toolkit_package(desired, host)
    ):
        remedy = (
            "Set nsight_source: packages and name the toolkit's installer, or take them off nsight_tools."
        )
        yield blocked(expected, f"{found}, and no installer", remedy)
    elif "vse" in from_toolkit and bundled and stack.nsight != bundled:
        remedy = "Name its .msi file in nsight_vse_installer, or leave nsight_vse_version unset."
        yield blocked(expected, f"{found}, and CUDA {stack.toolkit} comes with {bundled}", remedy)
    else:
        yield drift(expected, found)


@windows_check(
    "nsight.sample_project",
    role="nsight",
    why="Nsight VSE has no command line, so a person has to see the breakpoint. This project shows it in one step.",
)
def sample_project(desired: Desired, host: Host) -> Findings:
    if files := project_files(desired, host):
        missing, expected = missing_project_files(desired, host), "a project that stops in a kernel"
        yield drift(expected, f"no {', '.join(missing)}") if missing else ok(expected, list(files)[-1])


def _removed(id: str, role: str, left: Callable[[Desired, Host], list[str]]) -> None:
    @windows_check(
        id,
        role=role,
        states=ABSENT,
        why=f"{role}_state is absent, and something that the role added is still there.",
    )
    def removed(desired: Desired, host: Host) -> Findings:
        names, expected = left(desired, host), "nothing that debuglab installed"
        yield drift(expected, ", ".join(names)) if names else settled(host, id, expected, "nothing")


def _programs(role: str, desired: Desired, host: Host) -> list[str]:
    return [program.name for program in software.to_uninstall(desired, host, role)]


_removed(
    "visual_studio.removed", "visual_studio", lambda _, host: [vs.path for vs in software.own_studios(host)]
)
_removed("driver.removed", "nvidia_driver", partial(_programs, "nvidia_driver"))
_removed("toolkit.removed", "cuda_toolkit", partial(_programs, "cuda_toolkit"))
_removed(
    "nsight.removed",
    "nsight",
    lambda desired, host: _programs("nsight", desired, host) + own_project_files(host),
)
