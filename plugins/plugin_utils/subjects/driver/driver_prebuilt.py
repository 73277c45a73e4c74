"""Ubuntu's prebuilt, signed modules.

Each is for one kernel and one driver, and the archive builds only the newest driver of a branch for its
newest kernel. So kernel and driver are held together, and move together.
"""

import re
from collections.abc import Sequence

from ....module_utils.ordering import natural_order
from ...core.errors import UserError
from ...core.host import Host
from ...core.version import Version
from ...platform.linux.kernel import Kernels
from ...platform.linux.packages import Offer, Package, Packages
from .driver_set import installed_module, is_prebuilt, module_packages

# It ends in a kernel's release, or in a flavour such as generic-hwe-24.04, whose newest kernel it follows.
_MODULE = re.compile(r"linux-modules-nvidia-(?P<branch>\d+)(?P<server>-server)?(?:-open)?-(?P<kernel>.+)")
_KERNEL_PARTS = ("linux", "linux-image", "linux-headers", "linux-modules-extra", "linux-tools")


def _modules(host: Host) -> list[re.Match[str]]:
    return [match for name in module_packages(host) if (match := _MODULE.fullmatch(name))]


def has_signed_modules(host: Host) -> bool:
    return is_prebuilt(host) and bool(_modules(host))


def kernel_followers(host: Host) -> list[Package]:
    """The installed packages that would bring a newer kernel, or its module."""
    if not has_signed_modules(host):
        return []
    have = host.read(Packages)
    flavours = [
        m[1] for name in have.names if (m := re.fullmatch(r"linux-image-(?!unsigned)([a-z].*)", name))
    ]
    names = {f"{part}-{flavour}" for part in _KERNEL_PARTS for flavour in flavours}
    names |= {module[0] for module in _modules(host) if not module["kernel"][0].isdigit()}
    return [package for package in have.installed if package.name in names]


def _name(branch: int, is_server: bool, module: str | None, kernel: str) -> str:
    return f"linux-modules-nvidia-{branch}{'-server' * is_server}{'-open' * (module == 'open')}-{kernel}"


def _abi(version: str) -> list[int]:
    """6.8.0-50 of a kernel's release, or of the version of any of its packages."""
    return natural_order(version)[:4]


def _newest(offers: Sequence[Offer], name: str) -> str | None:
    return max((offer.version for offer in offers if offer.name == name), key=natural_order, default=None)


def signed_modules(
    host: Host, offers: Sequence[Offer], branch: int, is_server: bool, module: str
) -> dict[str, str] | None:
    """The modules of a branch's newest driver, with their kernel. None if the next boot would lack one."""
    release, install = host.read(Kernels).next.release, {}
    flavours = {found["kernel"] for found in _modules(host) if not found["kernel"][0].isdigit()}
    for kernel in sorted(flavours) or [release]:
        name = _name(branch, is_server, module, kernel)
        if not (version := _newest(offers, name)):
            return None
        install[name] = version
    abis = list(map(_abi, install.values()))
    if max(abis) < _abi(release):
        return None
    for package in kernel_followers(host) if flavours else ():
        fitting = [offer for offer in offers if _abi(offer.version) in abis]
        if not _MODULE.fullmatch(package.name) and (version := _newest(fitting, package.name)):
            install[package.name] = version
    return install


def replaced_modules(host: Host, install: dict[str, str]) -> list[str]:
    """Older kernels get no module of a newer driver. That of the new kernel may only need an upgrade."""
    abis = [_abi(version) for name, version in install.items() if _MODULE.fullmatch(name)]
    prefixes = {name.removesuffix(match["kernel"]) for name in install if (match := _MODULE.fullmatch(name))}
    return [
        found[0]
        for found in _modules(host)
        if found[0] not in install
        and not (found[0].removesuffix(found["kernel"]) in prefixes and _abi(found["kernel"]) in abis)
    ]


def module_for_next_kernel(host: Host, offers: Sequence[Offer], version: Version) -> str:
    """For a kernel that was installed without it."""
    release, is_server = host.read(Kernels).next.release, any(found["server"] for found in _modules(host))
    name = _name(version.major, is_server, installed_module(host), release)
    common = f"nvidia-kernel-common-{version.major}{'-server' * is_server}"
    newest = max((o.driver for o in offers if o.name == common and o.driver), default=version)
    if newest > version:
        raise UserError(
            f"Kernel {release} boots next and has no module. Ubuntu builds its modules for driver {newest}, "
            f'and this host has {version}. Set nvidia_driver_version: "{newest}", or remove that kernel.'
        )
    if not _newest(offers, name):
        raise UserError(
            f"Kernel {release} boots next and has no module, and no repository has {name}. "
            "Set nvidia_driver_version to a branch that has one, or remove that kernel."
        )
    return name
