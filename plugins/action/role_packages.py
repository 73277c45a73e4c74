"""Bring one Linux role's repositories and packages to what is wanted.

provision.yml installs the packages of all roles before it runs any, and so leaves little for this to do.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.host import Host
from ..plugin_utils.platform.linux.transaction import Transaction
from ..plugin_utils.rollout.preparation import sources_of
from ..plugin_utils.run.packages import PackageAction, manager_options
from ..plugin_utils.run.roles import RoleAction
from ..plugin_utils.subjects.registry import ROLES
from ..plugin_utils.subjects.repositories.sources import Sources

# The toolkit comes first, and then the compiler that it turns out to need.
_MAX_TRANSACTIONS = 3
Diff = list[dict[str, str]]


class ActionModule(RoleAction, PackageAction):
    ARGUMENTS: ClassVar = {"role": {"type": "str", "required": True, "choices": ROLES}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role, prepared = arguments["role"], self.state.prepared
        if self.is_check_mode and prepared and role in prepared.transactions:
            return {}
        desired, host = self.look(role)
        if desired.wants(role):
            diff = self._install(role, desired, host)
        else:
            options = manager_options(desired, host, Sources()) | {"remove_owner": role}
            diff = self._when_unlocked(role, lambda: self.call("package_change", options))
        return {"changed": bool(diff), "diff": diff}

    def _install(self, role: str, desired: Desired, host: Host) -> Diff:
        diff: Diff = []
        made: list[Transaction] = []
        while len(made) < _MAX_TRANSACTIONS:
            only_sources = Transaction() if sources_of(desired, host, [role]).faults else None
            transaction = self.choose_packages(desired, host, [role]).get(role, only_sources)
            if transaction is None or transaction in made:
                break
            made.append(transaction)
            diff += self._make(role, desired, host, transaction)
            if self.is_check_mode:
                break
            desired, host = self.look(role)
        return diff

    def _make(self, role: str, desired: Desired, host: Host, transaction: Transaction) -> Diff:
        self.prepare_packages(desired, host, {role: transaction})
        if transaction.moves_driver and not self.is_check_mode:
            # The download can take long enough for a job to start.
            self.require_clear_way(role, *self.look(role))
        return self._when_unlocked(role, lambda: self.install_packages(desired, host, {role: transaction}))

    def _when_unlocked(self, role: str, change: Callable[[], dict[str, Any]]) -> Diff:
        while (result := change()).get("locked"):
            self.require_clear_way(role, *self.look(role))
        return list(result["diff"])
