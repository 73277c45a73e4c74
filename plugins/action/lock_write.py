"""Put the hosts' builds into the lock file, and show what changed."""

from typing import Any

from ..plugin_utils.rebuild.lock import Lock, differences, lock_to_write, merged, read_lock, write_lock
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired = self.desired()
        path = lock_to_write(desired)
        before: Lock = read_lock(path) if path.exists() else {"builds": []}
        builds = self.registered("__debuglab_locked")
        after = merged(
            before, {name: result["build"] for name, result in builds.items()}, self.groups_of(builds)
        )
        changed = after["builds"] != before["builds"]
        if changed and not self.is_check_mode:
            write_lock(path, after)
        outcome = "would change" if self.is_check_mode else "was written"
        ending = f"{path} {outcome if changed else 'is up to date'}."
        hint = [] if desired["debuglab_lock"] else [f"To build from it, set debuglab_lock: {path}"]
        self.conclude([*differences(before, after), ending, *hint])
        return {"changed": changed}
