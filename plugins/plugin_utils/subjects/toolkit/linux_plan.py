"""Plan the changes that the cuda_toolkit role makes on Linux."""

from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ...core.undo import Undo
from ...platform.linux import files
from ...platform.linux.files import FileChanges
from ..conda import CondaPlan, conda_plan, conda_undo
from ..repositories import packages_are_due
from . import exclusive, modulefiles, toolkit_packages

# The alternatives systems of dpkg and rpm store the default CUDA release in these paths.
_ALTERNATIVE = (
    "/usr/local/cuda",
    "/etc/alternatives/cuda",
    "/var/lib/dpkg/alternatives/cuda",
    "/var/lib/alternatives/cuda",
)


class PackagePlan(TypedDict):
    removals: FileChanges | None  # files to remove before the packages are removed
    due: bool  # whether to install or remove packages
    files: FileChanges | None  # files to write after the packages are installed
    default: str | None  # the folder that /usr/local/cuda must point to


class Plan(TypedDict):
    """The input of roles/cuda_toolkit/tasks/linux.yml."""

    conda: CondaPlan | None
    packages: PackagePlan | None
    surplus: list[str]  # the releases to remove
    has_modules: bool
    modules: FileChanges | None


def plan(desired: Desired, host: Host) -> Plan:
    return {
        "conda": conda_plan(desired, host, "cuda_toolkit"),
        "packages": _packages(desired, host) if toolkit_packages.from_packages(desired) else None,
        "surplus": exclusive.removable(desired, host),
        "has_modules": modulefiles.is_wanted(desired),
        "modules": files.to_file_changes(modulefiles.changes(desired, host), host),
    }


def _packages(desired: Desired, host: Host) -> PackagePlan:
    is_wanted = desired.wants("cuda_toolkit")
    due = {
        **files.differing(toolkit_packages.profile_files(desired, host), host),
        **toolkit_packages.compiler_links(desired, host),
    }
    return {
        "removals": None if is_wanted else files.to_file_changes(due, host),
        "due": packages_are_due(desired, host, "cuda_toolkit", toolkit_packages.toolkit_request),
        "files": files.to_file_changes(due, host) if is_wanted else None,
        "default": toolkit_packages.default_to_set(desired, host) if is_wanted else None,
    }


def undo(desired: Desired, host: Host) -> Undo:
    if not toolkit_packages.from_packages(desired):
        return conda_undo(desired, host, "cuda_toolkit")
    surplus = exclusive.surplus(desired, host) or {}
    to_remove = tuple(
        name for release in exclusive.removable(desired, host) for name in surplus[release].packages
    )
    return Undo(files=_ALTERNATIVE, packages=to_remove)
