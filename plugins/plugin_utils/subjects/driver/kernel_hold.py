"""The hold that keeps an upgrade from bringing a new kernel."""

import re

from ....module_utils.ordering import natural_order
from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux.exact_hold import ExactHold
from ...platform.linux.packages import Package, Packages

KERNEL_HOLD = ExactHold("kernel")
# With apt, a new kernel comes through a package that has only a flavour in its name.
_BRINGS_A_KERNEL = re.compile(
    r"linux-(image|headers|modules-extra|tools)-(?!unsigned|common)[a-z].*"
    r"|kernel(-64k)?(-core|-modules(-core|-extra)?|-devel(-matched)?)?"
)


def holds_kernel(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_hold_kernel"])


def kernel_packages(desired: Desired, host: Host) -> list[Package]:
    """Those to hold. rpm keeps several kernels under one name, and the newest counts."""
    installed = host.read(Packages).installed if holds_kernel(desired) else ()
    # Ubuntu's linux-generic stands above linux-image-generic.
    tops = {
        package.name.replace("linux-image-", "linux-") for package in installed if "-image-" in package.name
    }
    newest = {
        package.name: package
        for package in sorted(installed, key=lambda package: natural_order(package.version))
        if _BRINGS_A_KERNEL.fullmatch(package.name) or package.name in tops
    }
    return list(newest.values())
