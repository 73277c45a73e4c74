"""What building the driver's module takes: the kernels' headers, their compiler, and DKMS."""

import re
from collections.abc import Sequence

from ....module_utils.ordering import natural_order
from ...core.errors import UserError
from ...core.host import Host
from ...platform.linux.kernel import Kernel, Kernels
from ...platform.linux.packages import Offer, Packages
from ...platform.linux.systems import platform_of

NAMES = ["linux-headers-*", "kernel*-devel", "kernel*-devel-matched", "gcc-[0-9]*", "dkms", "*epel-release*"]
_EPEL = re.compile(r"epel-release|oracle-epel-release-el\d+")


def _devel(kernel: Kernel) -> tuple[str, str]:
    """The name and version of an rpm's headers: 5.14.0-570.el9.aarch64+64k has kernel-64k-devel-5.14.0-570.el9."""
    release, __, variant = kernel.release.partition("+")
    variant = variant or ("uek" if re.search(r"\.el\d+uek\.", release) else "")
    return "-".join(filter(None, ("kernel", variant, "devel"))), release.rpartition(".")[0]


def _headers_package(host: Host, kernel: Kernel, offers: Sequence[Offer]) -> str | None:
    if platform_of(host).manager == "apt":
        name = f"linux-headers-{kernel.release}"
        return name if any(offer.name == name for offer in offers) else None
    name, version = _devel(kernel)
    return (
        f"{name}-{version}"
        if any((offer.name, offer.version) == (name, version) for offer in offers)
        else None
    )


def headers(host: Host, offers: Sequence[Offer]) -> list[str]:
    kernels, have = host.read(Kernels), host.read(Packages).names
    on_offer = sorted(
        {offer.name for offer in offers if offer.name.startswith("linux-headers-")}, key=natural_order
    )
    if not kernels.next.headers and not _headers_package(host, kernels.next, offers):
        flavour = re.sub(r"^[0-9.+]*(deb[0-9]+)?(-[0-9]+)?", "", kernels.next.release)
        releases = [
            name.removeprefix("linux-headers-")
            for name in on_offer
            if re.match(rf"linux-headers-[0-9].*[0-9]{re.escape(flavour)}$", name)
        ]
        releases += sorted(
            (offer.version for offer in offers if offer.name == _devel(kernels.next)[0]), key=natural_order
        )
        advice = f"Install and boot kernel {releases[-1]}, which has them" if releases else "Install them"
        # apt passes over a repository that it can't reach.
        is_unread = platform_of(host).manager == "apt" and not on_offer
        unread = (
            " No headers at all are on offer: see whether `apt-get update` reaches the archive." * is_unread
        )
        raise UserError(
            f"No repository has the headers for kernel {kernels.next.release}, which boots next, so its "
            f"module can't be built. {advice}, then run again. The driver was not touched.{unread}"
        )
    needed = [
        _headers_package(host, kernel, offers)
        for kernel in dict.fromkeys((kernels.running, kernels.next))
        if not kernel.headers
    ]
    # The package that brings each new kernel gets a twin that brings its headers.
    twins = [name.replace("-image-", "-headers-") for name in have if re.match(r"linux-image-[a-z]", name)]
    return sorted([*filter(None, needed), *(name for name in twins if name in on_offer and name not in have)])


def missing_compilers(host: Host) -> set[str]:
    """A kernel may take only the gcc that built it, as Ubuntu 22.04's newer kernels take only gcc-12."""
    kernels = host.read(Kernels)
    named = (
        re.search(r"gcc-\d+$", kernel.missing_compiler or "") for kernel in (kernels.running, kernels.next)
    )
    return {match[0] for match in named if match and platform_of(host).manager == "apt"}


def compilers(host: Host, offers: Sequence[Offer]) -> list[str]:
    return sorted(missing_compilers(host) & {offer.name for offer in offers})


def _dkms(host: Host, offers: Sequence[Offer]) -> list[str]:
    """On Red Hat's systems it comes from EPEL."""
    names = host.read(Packages).names | {offer.name for offer in offers}
    if "dkms" in names or platform_of(host).manager == "apt":
        return []
    if epel := sorted(filter(_EPEL.fullmatch, names)):
        return epel[-1:]
    raise UserError(
        "No repository has dkms, which builds the driver's module. Enable EPEL on this host, then run again."
    )


def _matched_headers(host: Host, offers: Sequence[Offer]) -> list[str]:
    """dkms needs some version of this rpm. Left to itself, dnf takes the newest, with half of its kernel."""
    kernels, have = host.read(Kernels), host.read(Packages).names
    name = f"{_devel(kernels.next)[0]}-matched"
    on_offer = {offer.version for offer in offers if offer.name == name}
    if not on_offer or {name, "dkms"} & have:
        return []
    if fitting := [v for kernel in (kernels.next, kernels.running) if (v := _devel(kernel)[1]) in on_offer]:
        return [f"{name}-{fitting[0]}"]
    raise UserError(
        f"dkms needs {name}, and no repository has it for kernel {kernels.next.release}. Install and boot "
        f"kernel {max(on_offer, key=natural_order)}, then run again. The driver was not touched."
    )


def _refuse_realtime(host: Host) -> None:
    """NVIDIA's rpm overrules the build's refusal. Ubuntu's deb fails, and is left half installed."""
    kernel = host.read(Kernels).next
    if kernel.is_unvouched_realtime and platform_of(host).family == "ubuntu":
        raise UserError(
            f"The driver's module refuses to be built for {kernel.release}, a real-time kernel. Boot an "
            "ordinary one, or put IGNORE_PREEMPT_RT_PRESENCE=1 in /etc/environment. The driver was not touched."
        )


def for_dkms(host: Host, offers: Sequence[Offer]) -> list[str]:
    _refuse_realtime(host)
    return [name for part in (headers, _matched_headers, compilers, _dkms) for name in part(host, offers)]
