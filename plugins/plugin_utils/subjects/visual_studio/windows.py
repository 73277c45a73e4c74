"""Find the Visual Studio components that a host lacks, and the installer that provides them."""

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Variables
from ...platform.windows.installers import MICROSOFT, Package, named_package
from ...platform.windows.programs import Programs, VisualStudio, VisualStudios, same_path
from ..versions import edition_to_install, stack_of, studio_releases

COMPILER_COMPONENT = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"


def studio_package(desired: Desired, host: Host) -> Package | None:
    studio, edition = stack_of(desired, host).studio, edition_to_install(desired, host)
    public = studio and edition in studio.editions and f"https://aka.ms/vs/{studio.channel}/vs_{edition}.exe"
    return named_package(desired, "visual_studio", MICROSOFT, public or None)


def missing_studio_components(desired: Desired, instance: VisualStudio) -> list[str]:
    return [
        id
        for id in (COMPILER_COMPONENT, *desired["visual_studio_components"])
        if id not in instance.components
    ]


def studio_is_damaged(instance: VisualStudio) -> bool:
    return not instance.complete or (COMPILER_COMPONENT in instance.components and not instance.toolsets)


def studios_installed_by_debuglab(host: Host) -> list[VisualStudio]:
    places = [p.location for p in host.read(Programs).all if p.owner == "visual_studio" and p.location]
    return [
        vs for vs in host.read(VisualStudios).instances if any(same_path(vs.path, place) for place in places)
    ]


def survey_arguments(desired: Desired) -> Variables:
    return {"visual_studio_components": [COMPILER_COMPONENT, *desired["visual_studio_components"]]}


def describe(desired: Desired, host: Host, found: Variables) -> Variables:
    years = {release.major: release.year for release in studio_releases()}
    studios = [vs for vs in host.read(VisualStudios).instances if vs.toolsets and vs.major in years]
    if not studios:
        return {}
    studio = max(studios, key=lambda vs: (vs.is_ide, vs.major))
    return {
        "visual_studio_managed": True,
        "visual_studio_version": years[studio.major],
        "visual_studio_edition": studio.edition,
    }
