"""Record the registry values and files that change while a person sets the Nsight Monitor's options.

See playbooks/capture_monitor.yml.
"""

import time
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.inventory_yaml import as_yaml
from ..plugin_utils.core.writing import write_text
from ..plugin_utils.platform.windows.desktop import Monitor, Sessions
from ..plugin_utils.platform.windows.programs import Windows
from ..plugin_utils.platform.windows.store import Users
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.monitor import profile as monitor_profile
from ..plugin_utils.subjects.versions.windows_stack import installed_nsight, monitor_program

Snapshot = dict[str, Any]
_POLL_SECONDS = 2


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "dest": {"type": "path", "required": True},
        "timeout": {"type": "int", "required": True},
    }
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.family != "windows" or len(self.task_vars["ansible_play_hosts_all"]) > 1:
            raise UserError("This playbook runs on exactly one Windows PC. Select the PC with --limit.")
        desired = self.desired(managing="nsight_monitor")
        host = self.survey(desired)
        nsight, users = installed_nsight(host), host.read(Users).everyone
        if not (nsight and monitor_program(host)):
            raise UserError(
                "This PC has no Nsight Monitor. Only Nsight VSE 2025.2 and older include the Monitor."
            )
        present = [session for session in host.read(Sessions).all if session.sid in users]
        if not present:
            raise UserError("Log on to this PC as one of nsight_monitor_users, then run the playbook again.")
        options = monitor_profile.wanted_options(desired)
        # The capture ends when the Monitor exits, so the Monitor of the log-on task must be gone before it begins.
        if host.read(Monitor).processes:
            self.run_module(
                "ansible.windows.win_command", {"argv": ["taskkill.exe", "/F", "/IM", "Nsight.Monitor.exe"]}
            )
        before = self._snapshot(present[0].sid)
        if before["monitors"]:
            raise UserError(
                "Nsight Monitor is running, and can't be stopped. Close it, then run the playbook again."
            )
        self.say(
            f"Do these steps as the user {present[0].user}: {monitor_profile.manual_instructions(options)} "
            "Then right-click Nsight Monitor's tray icon and choose Exit."
        )
        before, after = self._watch(present[0].sid, before, arguments["timeout"])
        profile = monitor_profile.profile_from(before, after, nsight, options, host.read(Windows))
        changed = [
            f"{s.path}\\{s.name}" if s.name else s.path for s in (*profile.of_machine, *profile.of_user)
        ]
        if not changed:
            raise UserError(
                "Nothing changed in NVIDIA's registry keys or Nsight's folders. Run this playbook on a PC "
                "where Nsight Monitor still has its default options."
            )
        others = [other for other in monitor_profile.profiles_of(desired) if other.nsight != nsight]
        path = Path(arguments["dest"]).absolute()
        write_text(
            path, as_yaml({"nsight_monitor_profiles": [each.to_json() for each in (*others, profile)]})
        )
        self.say(f"Captured {'; '.join(changed)}")
        self.say(f"Read {path}, then copy its variable into the inventory's variables for these PCs.")
        return {"changed": True, "dest": str(path)}

    def _snapshot(self, sid: str) -> Snapshot:
        request = {"user": sid, "exclude": monitor_profile.NOT_SETTINGS, **monitor_profile.WATCHED}
        return self.call("win_monitor_snapshot", request)

    def _watch(self, sid: str, before: Snapshot, seconds: int) -> tuple[Snapshot, Snapshot]:
        """Return the settings from when the Nsight Monitor started, and from after it exited.

        The Monitor may save its options only when it exits.
        """
        deadline, was_running = time.monotonic() + seconds, False
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            now = self._snapshot(sid)
            if was_running and not now["monitors"]:
                return before, now
            was_running = bool(now["monitors"])
            # A standard user elevates the Monitor with another account's password. It then uses that account's profile.
            owners = [monitor["sid"] for monitor in now["monitors"] if monitor["sid"]]
            if owners and sid not in owners:
                sid = owners[0]
                before = self._snapshot(sid)
        raise UserError(
            f"Nsight Monitor was not {'closed' if was_running else 'started'} within {seconds} s."
        )
