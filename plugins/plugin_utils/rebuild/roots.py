"""List the packages that each role needs on a host. The host's package manager adds their dependencies."""

from fnmatch import fnmatch

from ...module_utils.packages.ledger import KEYRING
from ..core.desired import Desired
from ..core.host import Host
from ..platform.linux.kernel import Kernels
from ..platform.linux.packages import Packages, driver_packages
from ..platform.linux.systems import platform_of
from ..platform.linux.transaction import Transaction, recorded_packages
from ..subjects.containers import toolkit as container_toolkit
from ..subjects.driver.server_services import DCGM_NAMES
from ..subjects.repositories.sources import Sources
from ..subjects.toolkit import toolkit_packages

# A role installs these on a new host. This host may have had them before, so they are not in our records.
_HELPERS = {
    "nvidia_driver": (
        "dkms",
        "kernel*-devel",
        "kernel*-devel-matched",
        "nvidia-*-direct",
        "linux-headers-[a-z]*",
        "*-versionlock",
        "nvlsm",
        "infiniband-diags",
    ),
    "cuda_toolkit": ("g++", "g++-[0-9]*", "gcc-c++"),
    "nsight": (),
    "gpu_containers": ("*-versionlock",),
    "debug_firewall": ("nftables",),
}


def roots_of(desired: Desired, host: Host, role: str, due: Transaction, sources: Sources) -> dict[str, str]:
    """Return the version of each package that the role needs, or "" for a package if any version will do.

    `due` has the package changes that provision.yml would make on the host now.
    """
    have = host.read(Packages).names
    names = [
        *(recorded_packages(host, role) or ()),
        *(n for n in have if any(fnmatch(n, g) for g in _HELPERS[role])),
    ]
    exact = {}
    if role == "nvidia_driver":
        kernels, driver = host.read(Kernels), driver_packages(host)
        headers = {f"linux-headers-{kernel.release}" for kernel in (kernels.running, kernels.next)}
        # Our record also lists the headers of kernels that were removed later.
        names = [name for name in names if not fnmatch(name, "linux-headers-[0-9]*")] + sorted(headers & have)
        # Release 0.1.0 recorded these rpms as NAME-VERSION, and `dnf upgrade` may have replaced that version.
        names = [name for name in names if not fnmatch(name, "kernel*-devel*-[0-9]*")]
        names = [name for name in names if name not in {package.name for package in driver}]
        exact = {} if due.moves_driver else {package.name: package.version for package in driver}
        if desired["nvidia_driver_dcgm"]:
            names += [name for name in have if fnmatch(name, DCGM_NAMES)]
    elif role == "gpu_containers":
        exact = {package.name: package.version for package in container_toolkit.installed(host)}
    elif role != "debug_firewall":
        parts = toolkit_packages.parts_of(desired, host, role)
        releases = toolkit_packages.installed_releases(desired, host)
        names += [
            n for r in releases for p in parts for n in toolkit_packages.package_names(desired, host, p, r)
        ]
    names += [KEYRING] if sources.signing and KEYRING in have else []
    names += [platform_of(host).compiler_package] if role == "cuda_toolkit" else []
    return {**{name: "" for name in sorted(names) if name not in due.remove}, **exact, **due.install}
