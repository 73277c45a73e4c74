"""Choose the CUDA toolkit, Visual Studio and Nsight VSE versions for a Windows host, and test their compatibility."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version
from ...platform.windows.programs import NsightFolders, Programs, ToolkitFolders, VisualStudio, VisualStudios
from . import releases
from .compatibility import limits_of
from .releases import StudioRelease
from .selection import toolkit_in_use, wanted_tools

# Prefer Visual Studio 2022, because nvcc's support for the compiler of Visual Studio 2026 is still experimental.
_PREFERRED_YEARS = (2022, 2026, 2019)
_EDITIONS = ("enterprise", "professional", "community", "buildtools")


@dataclass(frozen=True)
class Stack:
    toolkit: Version | None
    studio: StudioRelease | None
    instance: VisualStudio | None  # None if Visual Studio is not installed yet
    nsight: Version | None
    objection: str | None = None


def wants_two_machines(desired: Desired) -> bool:
    clients = desired.wants("debug_firewall") and desired["debug_firewall_clients"]
    return bool(desired["debuglab_target_only"] or clients)


def wants_vse(desired: Desired, host: Host) -> bool:
    return desired.wants("nsight") and "vse" in wanted_tools(desired, host)


def wants_ide(desired: Desired, host: Host) -> bool:
    return wants_vse(desired, host) and not desired["debuglab_target_only"]


def edition_to_install(desired: Desired, host: Host) -> str:
    return str(
        desired["visual_studio_edition"] or ("community" if wants_ide(desired, host) else "buildtools")
    )


def installed_nsight(host: Host) -> Version | None:
    """Return the newest Nsight VSE release that has both an uninstall entry and a program folder.

    The entry and the folder are both required: an uninstall can leave the folder behind, and deleting the folder leaves
    the entry behind.
    """
    return max(host.read(Programs).nsight_vse.keys() & host.read(NsightFolders).monitors.keys(), default=None)


def monitor_program(host: Host) -> str | None:
    release = installed_nsight(host)
    return (host.read(NsightFolders).monitors[release] or None) if release else None


def supported_compilers(desired: Desired, host: Host, toolkit: Version) -> range:
    installed = toolkit_in_use(desired, host)
    if installed and installed.version and installed.version.release == toolkit.release:
        return host.read(ToolkitFolders).by_path[installed.path].compilers or releases.compilers_for(toolkit)
    return releases.compilers_for(toolkit)


def usable_toolset(desired: Desired, host: Host) -> Version | None:
    """Return an installed MSVC toolset that nvcc supports, or None. Prefer Visual Studio's default toolset."""
    stack = stack_of(desired, host)
    if not (stack.toolkit and stack.instance):
        return None
    valid = supported_compilers(desired, host, stack.toolkit)
    return next(
        (toolset for toolset in stack.instance.toolsets if releases.compiler_of(toolset) in valid),
        None,
    )


def _toolkits(desired: Desired, host: Host) -> list[Version | None]:
    installed, wanted = toolkit_in_use(desired, host), desired.version("cuda_toolkit_version")
    if installed and installed.version:
        return [installed.version.release]
    if not desired.wants("cuda_toolkit") or (wanted and len(wanted.parts) > 1):
        return [wanted if desired.wants("cuda_toolkit") else None]
    return [release for release in _installable(desired, host) if not wanted or release.matches(wanted)] or [
        None
    ]


def _installable(desired: Desired, host: Host) -> list[Version]:
    return [release for release in limits_of(desired, host).fitting() if releases.toolkit_installer(release)]


def _studios(desired: Desired, host: Host) -> list[tuple[StudioRelease | None, VisualStudio | None]]:
    """Return the installed Visual Studio instances that match the inventory.

    If no instance matches, return the Visual Studio releases that debuglab could install.
    """
    year, edition = int(desired["visual_studio_version"] or 0), desired["visual_studio_edition"]
    by_year = {release.year: release for release in releases.studio_releases()}
    by_major = {release.major: release for release in by_year.values()}
    instances = sorted(
        (vs for vs in host.read(VisualStudios).instances if vs.edition in _EDITIONS and vs.major in by_major),
        key=lambda vs: (bool(vs.toolsets), vs.major, -_EDITIONS.index(vs.edition)),
        reverse=True,
    )
    installed: list[tuple[StudioRelease | None, VisualStudio | None]] = [
        (by_major[vs.major], vs)
        for vs in instances
        if year in (0, by_major[vs.major].year)
        and (vs.edition == edition if edition else vs.is_ide or not wants_ide(desired, host))
    ]
    if installed or not desired.wants("visual_studio"):
        return installed or [(None, None)]
    return [(by_year[candidate], None) for candidate in ([year] if year else _PREFERRED_YEARS)]


def _nsight(desired: Desired, host: Host, toolkit: Version | None) -> Version | None:
    """Return the Nsight VSE release that the host will have after provisioning.

    The Nsight VSE that a toolkit includes replaces an older installed release, but not a newer release.
    """
    if not wants_vse(desired, host):
        return installed_nsight(host)
    if pinned := desired.version("nsight_vse_version"):
        return pinned.release
    bundled = (
        releases.bundled_nsight(toolkit) if toolkit and desired["cuda_toolkit_source"] != "existing" else None
    )
    return max(filter(None, (installed_nsight(host), bundled)), default=None)


def _compilers(desired: Desired, studio: StudioRelease, instance: VisualStudio | None) -> list[int]:
    """Return the _MSC_VER of each MSVC compiler that is installed or will be installed."""
    installed = [releases.compiler_of(toolset) for toolset in instance.toolsets] if instance else []
    added = re.findall(r"\.VC\.14\.(\d\d)\.", " ".join(desired["visual_studio_components"]))
    return (installed or [studio.newest_compiler]) + [1900 + int(minor) for minor in added]


def _objection(desired: Desired, host: Host, stack: Stack) -> str | None:
    toolkit, studio, nsight = stack.toolkit, stack.studio, stack.nsight
    if nsight and wants_two_machines(desired) and not releases.has_monitor(nsight):
        return f"Nsight VSE {nsight} debugs only on its own machine, and a second one is to take part"
    if studio and toolkit:
        valid, compilers = (
            supported_compilers(desired, host, toolkit),
            _compilers(desired, studio, stack.instance),
        )
        if not any(compiler in valid for compiler in compilers):
            return (
                f"CUDA {toolkit} takes _MSC_VER {valid.start} to {valid.stop - 1}, "
                f"and Visual Studio {studio.year} has {'a newer one' if compilers[0] >= valid.stop else 'an older one'}"
            )
    years = releases.studio_years_for(nsight) if nsight and wants_ide(desired, host) else None
    if studio and years and studio.year not in years:
        return f"Nsight VSE {nsight} works in Visual Studio {' or '.join(map(str, years))}, not {studio.year}"
    return None


def _with_objections(desired: Desired, host: Host, stacks: list[Stack]) -> Iterator[Stack]:
    for stack in stacks:
        yield replace(stack, objection=_objection(desired, host, stack))


def stack_of(desired: Desired, host: Host) -> Stack:
    """Return the best combination of CUDA toolkit, Visual Studio and Nsight VSE that the inventory allows.

    If no combination works, return the first combination, with the reason in its `objection` field.
    """
    studios = _studios(desired, host)
    candidates = [
        Stack(toolkit, studio, instance, _nsight(desired, host, toolkit))
        for toolkit in _toolkits(desired, host)
        for studio, instance in studios
    ]
    working = (stack for stack in _with_objections(desired, host, candidates) if not stack.objection)
    return next(working, None) or next(_with_objections(desired, host, candidates))


def suggest_fix(desired: Desired, host: Host) -> str:
    """Return advice that names the compatible toolkit and Visual Studio versions closest to the requested versions."""
    asked = stack_of(desired, host)
    by_year = {release.year: release for release in releases.studio_releases()}
    edition = edition_to_install(desired, host)
    studios = [(asked.studio, asked.instance)] * bool(asked.studio)
    studios += [(by_year[year], None) for year in _PREFERRED_YEARS if edition in by_year[year].editions]
    toolkits = [asked.toolkit] * bool(asked.toolkit) + list(_installable(desired, host))
    candidates = [
        Stack(toolkit, studio, instance, releases.bundled_nsight(toolkit))
        for toolkit in toolkits
        if toolkit
        for studio, instance in studios
    ]
    best = next((stack for stack in _with_objections(desired, host, candidates) if not stack.objection), None)
    if not (best and best.studio):
        return "No CUDA toolkit both runs on this host's driver and GPUs, and works with the requested setup."
    settings = [f'cuda_toolkit_version: "{best.toolkit}"', f"visual_studio_version: {best.studio.year}"]
    if best.toolkit and best.nsight and _nsight(desired, host, best.toolkit) not in (None, best.nsight):
        settings.append(f'nsight_vse_version: "{best.nsight}"')
    nsight = f", which comes with Nsight VSE {best.nsight}," if best.nsight else ""
    return (
        f"CUDA {best.toolkit}{nsight} works on this host with Visual Studio {best.studio.year}. Set "
        f"{', '.join(settings)}."
    )
