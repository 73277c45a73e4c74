"""Print the name of the installer that is next, because the tasks of a rollout are hidden."""

import time
from typing import Any, ClassVar

from ..plugin_utils.run.action import Action


class ActionModule(Action):
    ARGUMENTS: ClassVar = {
        "name": {"type": "str", "required": True},
        "fetch": {"type": "str", "required": True},
    }
    NEEDS_CONNECTION = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["fetch"] != "none":
            self.say(f"{arguments['name']}: getting the installer")
        return {"began": time.time()}
