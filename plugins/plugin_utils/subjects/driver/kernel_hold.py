"""Hold the kernel packages, so that a system upgrade does not install a new kernel."""

import re

from ....module_utils.ordering import natural_order
from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux.exact_hold import ExactHold
from ...platform.linux.packages import Package, Packages

KERNEL_HOLD = ExactHold("kernel")
# With apt, a new kernel is installed by a metapackage, whose name has a flavour (such as generic) and no version.
_KERNEL_PACKAGE = re.compile(
    r"linux-(image|headers|modules-extra|tools)-(?!unsigned|common)[a-z].*"
    r"|kernel(-64k)?(-core|-modules(-core|-extra)?|-devel(-matched)?)?"
)


def holds_kernel(desired: Desired) -> bool:
    return desired.wants("nvidia_driver") and bool(desired["nvidia_driver_hold_kernel"])


def kernel_packages(desired: Desired, host: Host) -> list[Package]:
    """Return the kernel packages to hold. If rpm has several versions of a package installed, return the newest."""
    installed = host.read(Packages).installed if holds_kernel(desired) else ()
    # Also hold Ubuntu's top-level metapackages, such as linux-generic, which depends on linux-image-generic.
    top_level = {
        package.name.replace("linux-image-", "linux-") for package in installed if "-image-" in package.name
    }
    newest = {
        package.name: package
        for package in sorted(installed, key=lambda package: natural_order(package.version))
        if _KERNEL_PACKAGE.fullmatch(package.name) or package.name in top_level
    }
    return list(newest.values())
