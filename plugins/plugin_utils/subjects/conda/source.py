"""Decide which exact conda packages a host gets, and from which channel.

The solver module is imported only when it is needed. The solver starts threads, which must not exist when Ansible
forks its workers. An install from an offline bundle does not need the conda solver at all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.desired import Desired
from ...core.downloads import Downloader
from ...core.errors import UserError


def channel_of(desired: Desired) -> str:
    from .solver import channel_url

    return channel_url(desired["cuda_toolkit_channel"])


def record_for(
    desired: Desired, packages: Sequence[str], releases: Sequence[str], folder_state: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the exact conda packages to install.

    With a lock file, use the locked packages. Without a lock file, reuse the packages of the last install if they match
    the request, so that a repair needs no network. If the last install does not match, run the conda solver.
    """
    record: dict[str, Any] | None = desired.build.get("conda") if desired.build else folder_state["before"]
    if record and record["requested"] == sorted(packages) and [record["cuda"]] == list(releases[:1]):
        return record
    if desired.build:
        raise UserError(
            f"The lock file does not have {', '.join(packages)} for this host. Run `debuglab lock` again."
        )
    from .solver import solve

    return solve(
        desired["cuda_toolkit_channel"], packages, releases, folder_state["platform"], Downloader.of(desired)
    )
