"""Bring a Linux role's repositories and packages to what is wanted, having first seen what is on offer."""

import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.core.desired import Desired
from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.core.host import Host, SmiRun
from ..plugin_utils.platform.linux.transaction import Transaction
from ..plugin_utils.rebuild import locked
from ..plugin_utils.run.packages import PackageAction, manager_options
from ..plugin_utils.run.roles import RoleAction
from ..plugin_utils.subjects.driver.driver_restore import removable, restoring
from ..plugin_utils.subjects.registry import ROLES, package_request
from ..plugin_utils.subjects.repositories.sources import Sources, sources_for

# The toolkit comes first, and then the compiler that it turns out to need.
_MOST_TRANSACTIONS = 3
_REFRESHED, _REFRESHED_SECONDS = "refreshed", 60


class ActionModule(RoleAction, PackageAction):
    ARGUMENTS: ClassVar = {
        "role": {"type": "str", "required": True, "choices": ROLES},
        "download_only": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        role = arguments["role"]
        self.pack_ahead("package_change", "write_files")
        desired, host = self.look(role, f"{role} packages")
        if arguments["download_only"]:
            return self._download(role, desired, host)
        if not desired.wants(role):
            options = manager_options(desired, host, Sources()) | {"owner": role}
            self._look_again(role, options)
            return self.call("package_change", options | {"state": "absent"})
        diff: list[dict[str, str]] = []
        made: list[Transaction] = []
        while len(made) < _MOST_TRANSACTIONS:
            downloaded = None if made else self._downloaded(role, host)
            transaction = downloaded or self._choose(role, desired, host)
            if transaction is None or transaction in made:
                break
            made.append(transaction)
            diff += self._make(role, desired, host, transaction, is_downloaded=bool(downloaded))
            if self._task.check_mode:
                break
            if self.memory and transaction.install and not (desired.build or downloaded):
                self.memory.run.save_note(_REFRESHED, self.host_name, {"time": time.time()})
            desired, host = self.look(role)
        self.hand_on(host, f"{role} packages")
        return {"changed": bool(diff), "diff": diff}

    def _choose(self, role: str, desired: Desired, host: Host) -> Transaction | None:
        if self._rollback:
            return restoring(self._rollback.packages, host) if self._rollback.driver_has_moved(host) else None
        sources, request = sources_for(desired, host, role), package_request(desired, host, role)
        if not request:
            return Transaction() if sources.faults else None
        transaction = self.choose(desired, host, role, request, sources)
        return replace(transaction, removable=removable(host)) if transaction.moves_driver else transaction

    def options_for(self, desired: Desired, host: Host, sources: Sources) -> dict[str, Any]:
        """The roles of one round share one reading of the repositories."""
        note = self.memory.run.note(_REFRESHED, self.host_name) if self.memory else {}
        is_refreshed = time.time() - note.get("time", 0) < _REFRESHED_SECONDS and not (
            sources.faults or self._rollback
        )
        return super().options_for(desired, host, sources) | {"refreshed": is_refreshed}

    def _options(self, role: str, desired: Desired, host: Host, transaction: Transaction) -> dict[str, Any]:
        sources = sources_for(desired, host, role)
        own = {"owner": role, "discard": sources.discard}
        return self.options_for(desired, host, sources) | own | asdict(transaction)

    def _download(self, role: str, desired: Desired, host: Host) -> dict[str, Any]:
        """While the host is still in service. A lock's files are on the controller by now."""
        is_due = host.family == "linux" and desired.wants(role) and not desired.build
        transaction = self._choose(role, desired, host) if is_due else None
        if not transaction or not transaction.install:
            return {}
        result = self.call(
            "package_change", self._options(role, desired, host, transaction) | {"stage": "download"}
        )
        if transaction.moves_driver and (memory := self.memory):
            note = {"transaction": asdict(transaction), "packages": host.survey["packages"]}
            memory.run.save_note("downloaded", self.host_name, {role: note})
        return {"changed": result["changed"], "diff": result["diff"]}

    def _downloaded(self, role: str, host: Host) -> Transaction | None:
        """What was chosen and downloaded before the drain, unless the host's packages have changed since."""
        memory = self.memory
        note = (
            memory.run.note("downloaded", self.host_name).get(role) if memory and not self._rollback else None
        )
        is_valid = note and _versions(note["packages"]) == _versions(host.survey["packages"])
        return Transaction(**note["transaction"]) if note and is_valid else None

    def _make(
        self, role: str, desired: Desired, host: Host, transaction: Transaction, is_downloaded: bool
    ) -> list[dict[str, str]]:
        options = self._options(role, desired, host, transaction)
        names = [*transaction.install, *transaction.reinstall]
        if names and not self._task.check_mode:
            self.say(f"installing {', '.join(names)}")
            if desired.build:
                options["shelf"] = self._bring_locked(desired, role, str(options["manager"]), transaction)
        if self._task.check_mode or not (transaction.moves_driver and host.read(SmiRun).path):
            return list(self.call("package_change", options)["diff"])
        # A download and a wait for the package lock can take long enough for a job to start.
        diff = []
        while True:
            if not is_downloaded:
                diff += self.call("package_change", options | {"stage": "download"})["diff"]
                self.require_clear_way(role, *self.look(role))
            result = self.call("package_change", options | {"stage": "apply"})
            if not result.get("locked"):
                return [*diff, *result["diff"]]
            is_downloaded = False

    def _look_again(self, role: str, options: dict[str, Any]) -> None:
        if not self._task.check_mode:
            self.call("package_change", options | {"state": "absent", "stage": "download"})
            self.require_clear_way(role, *self.look(role))

    def _bring_locked(
        self, desired: Desired, role: str, manager: str, transaction: Transaction
    ) -> dict[str, str]:
        """Bring the role's locked packages that the host lacks."""
        installed = set(self.call("package_closure", {"manager": manager})["installed"])
        lacking = locked.lacking(dict(desired.build or {}), role, installed, transaction.reinstall)
        files = Downloader.of(desired).fetch(lacking, self.say)
        if manager == "apt":
            return self.bring(files)
        with tempfile.TemporaryDirectory() as scratch:
            return self.bring(files) | self.bring(locked.rpm_index(files, Path(scratch)), lasting=False)


def _versions(packages: list[dict[str, Any]]) -> list[tuple[str, str]]:
    return sorted((package["name"], package["version"]) for package in packages)
