"""A waiver that was copied from a report of the release still covers its finding, however that is worded now."""

import json
from dataclasses import replace

from ansible_collections.debuglab.cuda.plugins.module_utils.gpu_modes import Identity
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Finding
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.waivers import Waivers

from tests.hosts import FIXTURES

# For each row of the drift matrix: its check, and the `found` that e2e356b gave.
_RELEASED = json.loads((FIXTURES / "found-of-e2e356b.json").read_text())
_GPUS = [Identity(index, "", "", "") for index in range(2)]


def assert_released_waiver_holds(row, findings):
    # Two matrices may have a row of one name.
    for check in _RELEASED.get(row, {}).keys() & findings.keys():
        found = _RELEASED[row][check]
        reworded = replace(Finding.from_json(findings[check]), found="in other words")
        assert Waivers([{"check": check, "found": found}], _GPUS).cover(reworded), (
            f"Users' waivers say {found!r}. Keep that as the fault, and give new words as `found`."
        )
