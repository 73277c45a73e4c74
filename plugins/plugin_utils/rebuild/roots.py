"""The packages that each role stands on. The host's package manager adds their dependencies."""

from fnmatch import fnmatch

from ...module_utils.packages.ledger import KEYRING
from ..linux import driver_set, toolkit_packages
from ..linux.repositories import Sources
from ..linux.systems import platform_of
from ..linux.transaction import Transaction, recorded_packages
from ..model.desired import Desired
from ..model.host import Host
from ..model.linux_kernel import Kernels
from ..model.linux_packages import Packages

# What a role would install on a bare host, and this one may have had already.
_HELPERS = {
    "nvidia_driver": (
        "dkms",
        "kernel*-devel",
        "linux-headers-[a-z]*",
        "*-versionlock",
        "nvlsm",
        "infiniband-diags",
    ),
    "cuda_toolkit": ("g++", "g++-[0-9]*", "gcc-c++"),
    "nsight": (),
    "debug_firewall": ("nftables",),
}


def roots_of(desired: Desired, host: Host, role: str, due: Transaction, sources: Sources) -> dict[str, str]:
    """Each name with the version that it must have, or with an empty text. `due` is still to be installed."""
    have = host.read(Packages).names
    names = [
        *(recorded_packages(host, role) or ()),
        *(n for n in have if any(fnmatch(n, g) for g in _HELPERS[role])),
    ]
    exact = {}
    if role == "nvidia_driver":
        kernels, driver = host.read(Kernels), driver_set.driver_packages(host)
        headers = {f"linux-headers-{kernel.release}" for kernel in (kernels.running, kernels.next)}
        # The record also lists the headers of kernels that have gone since.
        names = [name for name in names if not fnmatch(name, "linux-headers-[0-9]*")] + sorted(headers & have)
        names = [name for name in names if name not in {package.name for package in driver}]
        exact = {} if due.moves_driver else {package.name: package.version for package in driver}
    elif role != "debug_firewall":
        parts = toolkit_packages.parts_of(desired, host, role)
        releases = toolkit_packages.installed_releases(desired, host)
        names += [
            n for r in releases for p in parts for n in toolkit_packages.package_names(desired, host, p, r)
        ]
    names += [KEYRING] if sources.signing and KEYRING in have else []
    names += [platform_of(host).compiler_package] if role == "cuda_toolkit" else []
    return {**{name: "" for name in sorted(names) if name not in due.remove}, **exact, **due.install}
