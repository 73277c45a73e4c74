"""Update the contents of a report folder that releases 867cd43 and e2e356b wrote.

Reports from releases 867cd43 and e2e356b have format number 1, the same as current reports.
"""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.check import Check
from ..core.finding import Kind, Status
from ..core.waivers import read_found

_BUS_ADDRESS = re.compile(r"\b([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\b", re.IGNORECASE)


def with_all_fields(finding: dict[str, Any], checks: Iterable[Check]) -> dict[str, Any]:
    """Return the finding with all current fields.

    A finding from an older release has only text fields, so the missing fields are derived from those texts.
    """
    if finding["status"] == Status.OK or "kind" in finding:
        return finding
    indexes, rest = read_found(finding["found"])
    addresses = [address + (function or ".0") for address, function in _BUS_ADDRESS.findall(rest)]
    check = next((check for check in checks if check.id == finding["id"]), None)
    kind = Kind.UNOBSERVED if rest == "not observed" else check.kind if check else Kind.SETTING
    fields = {"gpus": indexes or addresses, "role": check and check.role}
    if finding["remedy"].startswith("ansible-playbook "):
        with suppress(ValueError):
            fields["command"] = shlex.split(finding["remedy"].partition(" --limit ")[0])
    return {**finding, "kind": kind.value, "faults": rest.split("; ")} | {
        k: v for k, v in fields.items() if v
    }


def make_private(reports: Path) -> None:
    """Make the saved surveys (data collected from hosts) and failure records readable only by their owner.

    Older releases let every user read these files, which may contain secrets.
    """
    for path in (*reports.glob("surveys/*.json"), *reports.glob("runs/*/failures/*.json")):
        with suppress(OSError):
            path.chmod(path.stat().st_mode & 0o700)
