"""Add the Ansible collection to the wheel, in the folder where Ansible looks for it on sys.path."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]
COLLECTION = (
    "ansible.cfg",
    "galaxy.yml",
    "inventories",
    "LICENSE",
    "meta",
    "playbooks",
    "plugins",
    "README.md",
    "roles",
)


class AddCollection(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # Hatch's `force-include` setting would also copy the files in an editable install, and hide later edits.
        if version != "editable":
            for name in COLLECTION:
                build_data["force_include"][str(ROOT / name)] = f"ansible_collections/debuglab/cuda/{name}"
