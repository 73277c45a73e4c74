"""What the cuda_toolkit role does on Linux."""

from typing import Any

from ..conda.request import conda_plan
from ..linux import files, toolkit_packages
from ..linux.package_roles import packages_are_due
from ..model.desired import Desired
from ..model.host import Host


def plan(desired: Desired, host: Host) -> dict[str, Any]:
    from_packages = desired["cuda_toolkit_source"] == "packages"
    return {
        "conda": conda_plan(desired, host, "cuda_toolkit"),
        "packages": _packages(desired, host) if from_packages else None,
    }


def _packages(desired: Desired, host: Host) -> dict[str, Any]:
    is_wanted = desired.wants("cuda_toolkit")
    due = {
        **files.differing(toolkit_packages.profile_files(desired, host), host),
        **toolkit_packages.compiler_links(desired, host),
    }
    return {
        "removals": None if is_wanted else files.writing(due, host),
        "due": packages_are_due(desired, host, "cuda_toolkit"),
        "files": files.writing(due, host) if is_wanted else None,
        "default": toolkit_packages.default_to_set(desired, host) if is_wanted else None,
    }
