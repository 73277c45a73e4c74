"""Download one file into the controller's cache, and return its path."""

from typing import Any, ClassVar

from ..plugin_utils.core.download import Download
from ..plugin_utils.core.downloads import Downloader
from ..plugin_utils.run.action import Action


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "url": {"type": "str", "required": True},
        "sha256": {"type": "str", "required": True},
    }
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        download = Download(arguments["url"], arguments["sha256"])
        return {"path": str(Downloader.of(self.desired()).fetch([download], self.say)[0])}
