"""Record the registry values and files that change while a person sets the Nsight Monitor's options.

See playbooks/capture_monitor.yml.
"""

import time
from pathlib import Path
from typing import Any, ClassVar

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.core.inventory_yaml import as_yaml
from ..plugin_utils.core.writing import write_text
from ..plugin_utils.platform.windows.desktop import Sessions
from ..plugin_utils.platform.windows.programs import Windows
from ..plugin_utils.platform.windows.store import Users
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.monitor import profile as monitor_profile
from ..plugin_utils.subjects.versions.windows_stack import installed_nsight, monitor_program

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
        nsight, users = installed_nsight(host), host.read(Users).by_sid
        if not (nsight and monitor_program(host)):
            raise UserError(
                "This PC has no Nsight Monitor. Only Nsight VSE 2025.2 and older include the Monitor."
            )
        present = [session.user for session in host.read(Sessions).all if session.sid in users]
        if not present:
            raise UserError("Log on to this PC as one of nsight_monitor_users, then run the playbook again.")
        request = {"user": present[0], "exclude": monitor_profile.NOT_SETTINGS, **monitor_profile.WATCHED}
        options = monitor_profile.wanted_options(desired)

        before = self.call("win_monitor_snapshot", request)
        self.say(
            f"Do these steps as the user {present[0]}: {monitor_profile.manual_instructions(options)} "
            "Then right-click Nsight Monitor's tray icon and choose Exit."
        )
        after = self._after_exit(request, before, arguments["timeout"])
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

    def _after_exit(self, request: dict[str, Any], before: dict[str, Any], seconds: int) -> dict[str, Any]:
        """Wait until the Nsight Monitor has exited, and return its settings.

        The Monitor may save its options only when it exits.
        """
        deadline, was_running = time.monotonic() + seconds, before["running"]
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            now = self.call("win_monitor_snapshot", request)
            if was_running and not now["running"]:
                return now
            was_running = now["running"]
        raise UserError(
            f"Nsight Monitor was not {'closed' if was_running else 'started'} within {seconds} s."
        )
