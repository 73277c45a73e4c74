"""Build the desired state for a machine that has no inventory.

Without an inventory, debuglab requires no particular version of a tool, and accepts the installed version.
"""

from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.desired import Desired
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import (
    ROLES,
    all_options,
    implied_defaults,
)

_TOOLS_ONLY = ("cuda_toolkit", "nsight")


def desired_without_inventory(**variables: Any) -> Desired:
    values = {name: option.get("default") for name, option in all_options().items()}
    for role in ROLES:
        values |= {f"{role}_managed": role in _TOOLS_ONLY, f"{role}_state": "present"}
    given = {"debuglab_profile": "local", "cuda_toolkit_source": "existing", "nsight_tools": ["cuda-gdb"]}
    given |= variables
    return Desired(values | implied_defaults(given) | given, is_controller=True)
