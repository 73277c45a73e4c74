"""Copy the files that the lock file lists into the offline bundle's folder.

Also check that the bundle is enough to provision each host after a new installation of its operating system.
"""

import json
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.core.errors import UserError
from ..plugin_utils.rebuild.bundle import gather
from ..plugin_utils.rebuild.completeness import Completeness, check_host
from ..plugin_utils.rebuild.lock import Lock, lock_to_write, read_lock
from ..plugin_utils.rebuild.notes import with_host_names
from ..plugin_utils.run.action import Action
from ..plugin_utils.run.variables import resolve
from ..plugin_utils.subjects.conda.source import channel_of


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired = self.desired()
        lock = read_lock(lock_to_write(desired))
        folder = Path(desired["debuglab_bundle"] or "bundle").expanduser().absolute()
        summary = gather(lock, folder, channel_of(desired), Downloader.of(desired), self.show)
        results = {name: self._check(lock, name) for name in self.task_vars["ansible_play_hosts_all"]}
        notes = with_host_names({name: result.notes for name, result in results.items()})
        if gaps := with_host_names({name: result.gaps for name, result in results.items()}):
            self.print_summary(
                self.clean([summary, "The bundle is not complete:", *(f"  {gap}" for gap in gaps)])
            )
            raise UserError("The bundle is not complete. The reasons are listed above.")
        self.print_summary(
            [summary, *notes, f"To provision from the bundle, set debuglab_bundle to {folder}."]
        )
        return {"changed": True}

    def _check(self, lock: Lock, name: str) -> Completeness:
        variables = self.task_vars["hostvars"][name]
        is_controller = lock.get("hosts", {}).get(name, {}).get("is_controller", False)
        try:
            desired = resolve(
                list(variables),
                lambda key: json.loads(json.dumps(variables[key], default=str)),
                is_controller,
            )
        except (UserError, AnsibleError) as error:
            return Completeness([str(error)])
        return check_host(lock, name, variables["group_names"], desired)
