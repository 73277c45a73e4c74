"""Wait for a Windows installer that runs as a job. Ansible's own polling gives up at a lost connection."""

import time
from contextlib import suppress
from typing import Any, ClassVar

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.run.action import Action, ModuleFailed
from ..plugin_utils.run.failures import keep_logs

_LONGEST_PAUSE_SECONDS = 15
_PROGRESS_SECONDS = 60


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "name": {"type": "str", "required": True},
        "job": {"type": "str", "required": True},
        "boot_id": {"type": "str", "required": True},
        "seconds": {"type": "int", "required": True},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        name, desired = arguments["name"], self.desired()
        started = heard = said = time.monotonic()
        was_cut_off = False
        while (elapsed := time.monotonic() - started) < arguments["seconds"]:
            time.sleep(min(0.3 + elapsed / 10, _LONGEST_PAUSE_SECONDS))
            try:
                if was_cut_off:
                    self.reconnect()
                status = self._job(arguments["job"], "status")
                has_rebooted = was_cut_off and not self.survey(desired).system.is_boot(arguments["boot_id"])
            # pywinrm, requests and ssh each have their own errors for a host that has gone.
            except Exception as error:
                if not was_cut_off:
                    self.say(f"{name}: the connection is lost; the installer goes on")
                was_cut_off = True
                if time.monotonic() - heard > desired["debuglab_reboot_timeout"]:
                    raise UserError(f"{name}: the host has not come back. Run again when it has.") from error
                continue
            heard, was_cut_off = time.monotonic(), False
            if status.get("finished"):
                with suppress(Exception):
                    self._job(arguments["job"], "cleanup")
                if status.get("logs"):
                    keep_logs(self, status["logs"])
                return {
                    key: status[key]
                    for key in ("changed", "failed", "msg", "reboot_required")
                    if key in status
                }
            if has_rebooted:
                raise UserError(f"{name}: the host restarted before the installer had ended. Run again.")
            if heard - said > _PROGRESS_SECONDS:
                self.say(f"{name}: at work for {elapsed / 60:.0f} min")
                said = heard
        raise UserError(f"{name}: the installer's job never ended. Reboot the host, then run again.")

    def _job(self, job: str, mode: str) -> dict[str, Any]:
        status = self.windows_job(job, mode)
        if status.get("failed") and not status.get("finished"):
            raise ModuleFailed(status.get("msg", ""))
        return status
