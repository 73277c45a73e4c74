"""The Linux distributions on which debuglab manages packages."""

from dataclasses import dataclass

from ...core.host import Host, Unobserved, cached_per_host
from ...core.tables import load_table
from ...core.version import Version


@dataclass(frozen=True)
class Platform:
    name: str
    family: str  # ubuntu, debian or el
    repository: str
    architecture: str
    key_file: str
    fingerprint: str
    components: tuple[str, ...]

    @property
    def manager(self) -> str:
        return "dnf" if self.family == "el" else "apt"

    @property
    def compiler_package(self) -> str:
        return "gcc-c++" if self.family == "el" else "g++"


@cached_per_host
def find_platform(host: Host) -> Platform | None:
    table, system = load_table("linux_systems"), host.system
    architecture = table["architectures"].get(system.machine)
    for row in table["systems"]:
        is_release = system.version and system.version.matches(Version.parse(row["release"]))
        if architecture and system.distribution in row["ids"] and is_release:
            key, components = row["key"], tuple(row["components"])
            return Platform(
                row["name"],
                row["family"],
                row["repository"],
                architecture,
                key["file"],
                key["fingerprint"],
                components,
            )
    return None


def platform_of(host: Host) -> Platform:
    if platform := find_platform(host):
        return platform
    raise Unobserved("packages are not managed on this system")


def is_machine(host: Host) -> bool:
    """Return True unless the host is a container, WSL or a Jetson.

    debuglab does not manage the driver in a container, in WSL or on a Jetson.
    """
    return host.system.environment == "machine"
