"""Describe a host's toolkit as inventory variables."""

from contextlib import suppress

from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.subject import Variables
from ...core.version import Version
from ...platform.linux.packages import Packages
from ..versions import CondaFolder, Toolkits, toolkit_in_use
from .modulefiles import Modules
from .toolkit_packages import package_names


def _of(version: Version) -> Variables:
    return {"cuda_toolkit_managed": True, "cuda_toolkit_version": str(version.release)}


def on_linux(desired: Desired, host: Host, found: Variables) -> Variables:
    described = _source_and_releases(desired, host)
    with suppress(Unobserved):
        if described and host.read(Modules).own_headers and host.system.privileged:
            described["cuda_toolkit_modules"] = True
    return described


def _source_and_releases(desired: Desired, host: Host) -> Variables:
    toolkit = toolkit_in_use(desired, host)
    if desired["cuda_toolkit_path"] and toolkit and toolkit.version:
        return _of(toolkit.version) | {"cuda_toolkit_source": "existing"}
    if version := host.read(CondaFolder).toolkit.version:
        return _of(version) | {"cuda_toolkit_source": "conda"}
    if not (toolkit and toolkit.version):
        return {}
    names, release = host.read(Packages).names, toolkit.version.release
    installed = {other.version.release for other in host.read(Toolkits).installed if other.version}
    packaged = [r for r in sorted(installed) if package_names(desired, host, "nvcc", r)[0] in names]
    if release in packaged:
        others = [str(other) for other in packaged if other != release]
        return _of(release) | {"cuda_toolkit_source": "packages", "cuda_toolkit_extra_versions": others}
    if "nvidia-cuda-toolkit" in names:
        return _of(release) | {"cuda_toolkit_source": "packages", "cuda_toolkit_repository": "distribution"}
    return _of(release) | {"cuda_toolkit_source": "existing"}


def on_windows(desired: Desired, host: Host, found: Variables) -> Variables:
    toolkit = toolkit_in_use(desired, host)
    return _of(toolkit.version) if toolkit and toolkit.version else {}
