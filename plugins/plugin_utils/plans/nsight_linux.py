"""What the nsight role does on Linux."""

from typing import Any

from ..conda.request import conda_plan
from ..linux.package_roles import packages_are_due
from ..model.desired import Desired
from ..model.host import Host
from ..selection import nsight_source


def plan(desired: Desired, host: Host) -> dict[str, Any]:
    return {
        "conda": conda_plan(desired, host, "nsight"),
        "packages": nsight_source(desired) == "packages" and packages_are_due(desired, host, "nsight"),
    }
