"""Write each host's list of exact package versions and files into the lock file, and show what changed."""

from typing import Any

from ..plugin_utils.rebuild.lock import (
    Lock,
    differences,
    lock_to_write,
    merged,
    read_lock,
    with_hosts,
    write_lock,
)
from ..plugin_utils.rebuild.notes import with_host_names
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired = self.desired()
        path = lock_to_write(desired)
        before: Lock = read_lock(path) if path.exists() else {"builds": []}
        results = self.registered("__debuglab_locked")
        failed = [name for name in self.task_vars["ansible_play_hosts_all"] if name not in results]
        after = merged(before, {name: r["build"] for name, r in results.items()}, self.groups_of(results))
        after = with_hosts(after, {name: result["facts"] for name, result in results.items()}, failed)
        changed = after != before
        if changed and not self.is_check_mode:
            write_lock(path, after)
        outcome = "would change" if self.is_check_mode else "was written"
        lines = [
            *differences(before, after),
            *with_host_names({name: result["notes"] for name, result in results.items()}),
            f"{path} {outcome if changed else 'is up to date'}.",
        ]
        if failed:
            lines.append(f"These hosts failed, so the lock was not updated for them: {', '.join(failed)}")
        elif not desired["debuglab_lock"]:
            lines.append(f"To build from it, set debuglab_lock: {path}")
        self.print_summary(lines)
        return {"changed": changed}
