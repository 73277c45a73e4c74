"""The Linux repositories that the driver, the toolkit and the tools come from."""

from .origin import driver_source, origins, package_roles
from .sources import addresses_in_use, packages_are_due
