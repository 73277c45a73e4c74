"""Find out which roles install packages, and where a host's driver packages come from."""

import re

from ...core.desired import Desired
from ...core.host import Host, cached_per_host
from ...platform.linux.packages import Repositories, Repository, core_packages
from ...platform.linux.systems import is_machine, platform_of
from ..versions import (
    nsight_source,
)

PACKAGE_ROLES = ("nvidia_driver", "cuda_toolkit", "nsight", "gpu_containers")
MIRROR_URL = re.compile(r"https?://[\w.:\[\]-]+(/[\w./~%+-]*)?", re.ASCII)
_PREBUILT_RPM = re.compile(r"kmod-nvidia(?!.*dkms).*|nvidia-open-kmod")


def package_roles(desired: Desired, host: Host) -> list[str]:
    """Return the roles that install packages on this host, in the order in which they run."""
    uses_packages = {
        "nvidia_driver": is_machine(host),
        "cuda_toolkit": desired["cuda_toolkit_source"] == "packages",
        "nsight": nsight_source(desired) == "packages",
        "gpu_containers": is_machine(host),
    }
    return [role for role, does in uses_packages.items() if does and desired.wants(role)]


def trusted_fingerprint(desired: Desired, host: Host) -> str:
    own = re.sub(r"\s|^0x", "", desired["debuglab_nvidia_key_fingerprint"] or "").upper()
    return own or platform_of(host).fingerprint


def nvidia_repositories(host: Host) -> list[Repository]:
    """Return the host's entries for NVIDIA's repository, or for a mirror of it."""
    platform = platform_of(host)
    folder = re.compile(
        rf"/({platform.repository}|rhel\$releasever\w*)/({platform.architecture}|\$basearch)$"
    )
    return [entry for entry in host.read(Repositories).enabled if folder.search(entry.url)]


@cached_per_host
def origins(desired: Desired, host: Host) -> dict[str, list[str]]:
    """Group the driver's main packages by their source. A package whose source is unknown is left out."""
    found: dict[str, list[str]] = {}
    keys = (trusted_fingerprint(desired, host), platform_of(host).fingerprint)
    has_repository = bool(nvidia_repositories(host))
    # AlmaLinux and RHEL build and sign their own kernel modules, which work with NVIDIA's other packages.
    others = [package for package in core_packages(host) if not _PREBUILT_RPM.fullmatch(package.name)]
    for package in others or core_packages(host):
        if package.key is not None:
            is_nvidias = any(package.key[-8:] == key[-8:] for key in keys)
        elif package.in_nvidia_index or "@nvidia.com" in package.maintainer:
            is_nvidias = True
        elif package.in_nvidia_index is None and has_repository:
            continue
        else:
            is_nvidias = False
        found.setdefault("nvidia" if is_nvidias else "distribution", []).append(package.name)
    return found


def driver_source(desired: Desired, host: Host) -> str:
    found = list(origins(desired, host))
    return str(desired["nvidia_driver_source"] or (found[0] if len(found) == 1 else "nvidia"))
