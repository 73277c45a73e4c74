"""Write the described hosts as an inventory."""

from pathlib import Path
from typing import Any

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.stored import write_files
from ..plugin_utils.rebuild.snapshot.layout import inventory_files
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        folder = Path(self.desired()["debuglab_snapshot_dir"]).expanduser()
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty. Move it away, or name another in debuglab_snapshot_dir.")
        described = self.registered("__debuglab_described")
        hosts = {name: result["variables"] for name, result in described.items()}
        write_files(folder, inventory_files(hosts, self.groups_of(hosts)))
        notes = {
            "Not in it, as they failed": [
                n for n in self.task_vars["ansible_play_hosts_all"] if n not in hosts
            ],
            "Left out, as they may be secret": sorted(
                {name for result in described.values() for name in result["left_out"]}
            ),
            "Not working, so nothing of theirs is waived": [
                f"{name} ({', '.join(result['faults'])})"
                for name, result in described.items()
                if result["faults"]
            ],
            "Waived, for you to look at": sorted(
                {w["check"] for v in hosts.values() for w in v.get("debuglab_waivers", ())}
            ),
        }
        lines = [f"{folder} describes {len(hosts)} of the hosts. Passwords are never copied."]
        lines += [f"{title}: {', '.join(names)}" for title, names in notes.items() if names]
        self.conclude([*lines, f"Next: ansible-playbook audit.yml -i {folder}"])
        return {"changed": True}
