"""Write the hosts' variables as an inventory, and tell the user what it does not keep."""

from pathlib import Path
from typing import Any

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.writing import write_files
from ..plugin_utils.rebuild.snapshot.layout import inventory_files
from ..plugin_utils.rebuild.snapshot.remarks import remark_lines
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        folder = Path(self.desired()["debuglab_snapshot_dir"]).expanduser()
        if folder.exists() and any(folder.iterdir()):
            raise UserError(
                f"{folder} is not empty. Move this folder away, or set debuglab_snapshot_dir to another folder."
            )
        described = self.registered("__debuglab_described")
        hosts = {name: result["variables"] for name, result in described.items()}
        failed = [name for name in self.task_vars["ansible_play_hosts_all"] if name not in hosts]
        secret = sorted({name for result in described.values() for name in result["left_out"]})
        lists = {
            "These hosts failed, so they are not in the snapshot": failed,
            "These variables are left out because they may be secret": secret,
        }
        remarks = [f"{title}: {', '.join(names)}" for title, names in lists.items() if names]
        remarks += remark_lines({name: result["remarks"] for name, result in described.items()})
        write_files(folder, inventory_files(hosts, self.groups_of(hosts), remarks))
        summary = f"{folder} describes {len(hosts)} of {len(hosts) + len(failed)} hosts. Passwords are never copied."
        self.print_summary([summary, *remarks, f"Next, run: ansible-playbook audit.yml -i {folder}"])
        return {"changed": True}
