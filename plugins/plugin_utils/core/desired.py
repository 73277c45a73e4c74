"""What the inventory asks of one host, checked and with every default filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .version import Version

_OF_THE_RUN = re.compile(
    r"debuglab_(hosts|reboot|interrupt_jobs|batch|wait|rollback|not_work|scheduler\w*|evict_local_data|hooks|keep_runs|waivers"
    r"|foreign_variables|proxy|installer_download|share_\w+|snapshot_format|\w+_dir)|\w+_timeout"
)


def describes_state(variable: str) -> bool:
    """Whether it says what a host should be like, and not how a run goes about that."""
    return not _OF_THE_RUN.fullmatch(variable)


@dataclass(frozen=True, eq=False)
class Desired:
    values: Mapping[str, Any]
    is_controller: bool = False
    groups: tuple[str, ...] = ()  # the inventory's, less `all`
    build: Mapping[str, Any] | None = None  # the host's part of the lock, if there is one
    given: frozenset[str] = frozenset()  # the names of the variables that the inventory sets
    unread: tuple[str, ...] = ()  # a sentence on each variable that is meant for another role like ours
    unknown: tuple[str, ...] = ()  # a warning for each variable that has a role's prefix, but is not ours
    # Judge the host as it would be once its scheduler's jobs have ended.
    as_if_drained: bool = False
    # The processes that had a GPU open, and no job on it, when the present change began.
    idle_holders: frozenset[str] = frozenset()

    def __getitem__(self, variable: str) -> Any:
        return self.values[variable]

    def version(self, variable: str) -> Version | None:
        return Version.parse(self[variable]) if self[variable] else None

    @property
    def is_administered(self) -> bool:
        """Under `local` the user is a guest on the machine, or it is a laptop that saves power."""
        return bool(self["debuglab_profile"] != "local")

    def manages(self, role: str) -> bool:
        return bool(self[f"{role}_managed"])

    def wants(self, role: str) -> bool:
        """Whether the role is managed and its things are to be there."""
        return self.manages(role) and self[f"{role}_state"] == "present"

    def removes(self, role: str) -> bool:
        return self.manages(role) and not self.wants(role)
