"""The text of a systemd unit, which the host and the controller have to read alike."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

_DISABLING = re.compile(r"(?m)^\s*(ExecStart\s*=\s*$|(Condition|Assert)\w+\s*=|ExecCondition\s*=)")
# Those of nvidia-persistenced and dockerd that a check asks about, and the sign of a variable.
_OPTIONS = re.compile(
    r"--no-pers|\$|--config-file(?!=/etc/docker/daemon\.json)|--add-runtime(?:[ =]\W?nvidia=)?"
)


def unit_evidence(text: str, drop_ins: Mapping[str, str]) -> dict[str, Any]:
    """What the checks read of a unit. Its text stays on the host, since drop-ins often hold passwords."""
    whole = "\n".join([text, *drop_ins.values()]).replace("\\\n", " ")
    # The last one is the only one, unless the unit is of the type oneshot.
    command = "".join(re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", whole)[-1:]).strip()
    return {
        "exists": bool(text),
        "has_command": bool(command),
        "options": [re.sub(r"[ =]\W?nvidia=", "=nvidia", option) for option in _OPTIONS.findall(command)],
        "disabled_by": [path for path, own in drop_ins.items() if _DISABLING.search(own)],
    }


def without_orderings(text: str, names: Collection[str]) -> str:
    """A unit's text, with these units taken out of its After= and Before=."""

    def shorten(line: re.Match[str]) -> str:
        kept = [name for name in line[2].split() if name not in names]
        return f"{line[1]}={' '.join(kept)}\n" if kept else ""

    return re.sub(r"(?m)^(After|Before)=(.*)\n", shorten, text)
