"""Wait for a Windows installer that runs as an async job. Ansible's own polling fails if the connection is lost."""

import time
from contextlib import suppress
from typing import Any, ClassVar

from ..plugin_utils.core.errors import UserError
from ..plugin_utils.run.action import Action, ModuleFailed
from ..plugin_utils.run.failures import keep_logs

_MAX_PAUSE_SECONDS = 15
_PROGRESS_SECONDS = 60


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "name": {"type": "str", "required": True},
        "job": {"type": "str", "required": True},
        "boot_id": {"type": "str", "required": True},
        "seconds": {"type": "int", "required": True},
        "began": {"type": "float", "required": True},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        name, desired = arguments["name"], self.desired()
        self.say(f"{name}: running")
        started = last_contact = last_progress = time.monotonic()
        is_disconnected = False
        while (elapsed := time.monotonic() - started) < arguments["seconds"]:
            time.sleep(min(0.3 + elapsed / 10, _MAX_PAUSE_SECONDS))
            try:
                if is_disconnected:
                    self.reconnect()
                status = self._job(arguments["job"], "status")
                has_rebooted = is_disconnected and not self.survey(desired).system.is_boot(
                    arguments["boot_id"]
                )
            # Catch everything, because pywinrm, requests and ssh each raise different errors for an unreachable host.
            except Exception as error:
                if not is_disconnected:
                    self.say(f"{name}: the connection is lost; the installer keeps running on the host")
                is_disconnected = True
                if time.monotonic() - last_contact > desired["debuglab_reboot_timeout"]:
                    raise UserError(
                        f"{name}: the host has not come back. Run the playbook again when the host is reachable."
                    ) from error
                continue
            last_contact, is_disconnected = time.monotonic(), False
            if status.get("finished"):
                with suppress(Exception):
                    self._job(arguments["job"], "cleanup")
                if status.get("logs"):
                    keep_logs(self, status["logs"])
                ending = "failed" if status.get("failed") else "finished"
                reboot = ", and asks for a reboot" if status.get("reboot_required") else ""
                self.say(f"{name}: {ending} after {_duration(time.time() - arguments['began'])}{reboot}")
                return {
                    key: status[key]
                    for key in ("changed", "failed", "msg", "reboot_required")
                    if key in status
                }
            if has_rebooted:
                raise UserError(
                    f"{name}: the host restarted before the installer finished. Run the playbook again."
                )
            if last_contact - last_progress > _PROGRESS_SECONDS:
                self.say(f"{name}: the installer has been running for {elapsed / 60:.0f} min")
                last_progress = last_contact
        raise UserError(
            f"{name}: the installer did not finish in time. Reboot the host, then run the playbook again."
        )

    def _job(self, job: str, mode: str) -> dict[str, Any]:
        status = self.windows_job(job, mode)
        if status.get("failed") and not status.get("finished"):
            raise ModuleFailed(status.get("msg", ""))
        return status
