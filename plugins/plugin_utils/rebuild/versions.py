"""Read the driver's version and the toolkit's release from a role's locked packages."""

import re
from typing import Any

from ..core.desired import Desired
from ..core.host import Host
from ..core.version import Version
from ..platform.linux.packages import driver_version
from ..subjects.toolkit.toolkit_packages import default_release, extra_releases


def driver_among(files: list[dict[str, Any]]) -> str:
    """Return the version of the kernel module. Tools such as nvidia-settings may have another version."""
    modules = [file for file in files if re.search("dkms|kmod|modules|kernel", file["name"])]
    return str(max(filter(None, (driver_version(file["name"], file["version"]) for file in modules))))


def release_among(files: list[dict[str, Any]], desired: Desired, host: Host) -> str:
    """Return the release of the default toolkit, not one from cuda_toolkit_extra_versions."""
    compilers = [
        f["version"] for f in files if re.fullmatch(r"cuda-nvcc-\d+-\d+|nvidia-cuda-toolkit", f["name"])
    ]
    releases = {version.release for version in map(Version.find, compilers) if version}
    asked = desired.version("cuda_toolkit_version")
    fitting = {release for release in releases if not asked or release.matches(asked.release)}
    return str(default_release(desired, host) or max(fitting - set(extra_releases(desired)) or fitting))
