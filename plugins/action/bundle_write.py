"""Gather the lock's files into the bundle's folder."""

from pathlib import Path
from typing import Any

from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.rebuild.bundle import gather
from ..plugin_utils.rebuild.lock import lock_to_write, read_lock
from ..plugin_utils.run.action import Action
from ..plugin_utils.subjects.conda.source import channel_of


class ActionModule(Action):
    FOLLOWS_LOCK = False
    NEEDS_CONNECTION = False
    _supports_check_mode = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        desired = self.desired()
        lock = read_lock(lock_to_write(desired))
        folder = Path(desired["debuglab_bundle"] or "bundle").expanduser().absolute()
        channel = channel_of(desired)
        summary = gather(lock, folder, channel, Downloader.of(desired), self.show)
        self.conclude([summary, "To provision from it, set debuglab_bundle to that folder."])
        return {"changed": True}
