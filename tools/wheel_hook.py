"""Add the command line to the wheel, beside the collection."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddCommandLine(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Hatch's `force-include` setting would also copy the folder in an editable install, and hide edits.
        if version != "editable":
            build_data["force_include"]["src/debuglab"] = "debuglab"
