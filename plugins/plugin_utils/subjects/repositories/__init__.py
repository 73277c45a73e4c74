"""Manage the Linux repositories that the driver, the toolkit and the tools come from."""

from ...core.subject import Subject
from . import snapshot
from .origin import driver_source, origins, package_roles
from .sources import addresses_in_use, packages_are_due

SUBJECT = Subject(snapshot={"linux": snapshot.on_linux})
