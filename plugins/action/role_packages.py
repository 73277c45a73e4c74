"""Set up the repositories of one Linux role, and install or remove the role's packages. provision.yml installs the
packages of all roles before it runs any role, so there this action usually has little to do.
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

# A role may need several transactions: only the installed toolkit says which compiler it needs.
_MAX_TRANSACTIONS = 3
Diff = list[dict[str, str]]


class ActionModule(RoleAction, PackageAction):
    ARGUMENTS: ClassVar = {"role": {"type": "str", "required": True, "choices": ROLES}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role, prepared = arguments["role"], self.state.prepared
        if self.is_check_mode and prepared and role in prepared.transactions:
            return {}
        desired, host = self.observe_for_role(role)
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
            diff += self._run_transaction(role, desired, host, transaction)
            if self.is_check_mode:
                break
            desired, host = self.observe_for_role(role)
        return diff

    def _run_transaction(self, role: str, desired: Desired, host: Host, transaction: Transaction) -> Diff:
        self.prepare_packages(desired, host, {role: transaction})
        if transaction.moves_driver and not self.is_check_mode:
            # Check again that the host is idle, because a job may have started during the download.
            self.require_not_blocked(role, *self.observe_for_role(role))
        return self._when_unlocked(role, lambda: self.install_packages(desired, host, {role: transaction}))

    def _when_unlocked(self, role: str, change: Callable[[], dict[str, Any]]) -> Diff:
        while (result := change()).get("locked"):
            self.require_not_blocked(role, *self.observe_for_role(role))
        return list(result["diff"])
