"""Plan the changes that the nsight role makes on Linux."""

from functools import partial
from typing import TypedDict

from ...core.desired import Desired
from ...core.host import Host
from ..conda import CondaPlan, conda_plan
from ..repositories import packages_are_due
from ..toolkit import package_request
from ..versions import nsight_source

request = partial(package_request, role="nsight")


class Plan(TypedDict):
    """The input of roles/nsight/tasks/linux.yml."""

    conda: CondaPlan | None
    packages: bool  # whether to install or remove packages


def from_packages(desired: Desired) -> bool:
    return nsight_source(desired) == "packages"


def plan(desired: Desired, host: Host) -> Plan:
    return {
        "conda": conda_plan(desired, host, "nsight"),
        "packages": from_packages(desired) and packages_are_due(desired, host, "nsight", request),
    }
