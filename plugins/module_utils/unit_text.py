"""Parses and edits the text of systemd units. The host and the controller share this code, so that they agree."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

_DISABLING = re.compile(r"(?m)^\s*(ExecStart\s*=\s*$|(Condition|Assert)\w+\s*=|ExecCondition\s*=)")
# This matches the options of nvidia-persistenced and dockerd that the checks need, and the `$` of any variable.
_OPTIONS = re.compile(
    r"--no-pers|\$|--config-file(?!=/etc/docker/daemon\.json)|--add-runtime(?:[ =]\W?nvidia=)?"
)


def unit_evidence(text: str, drop_ins: Mapping[str, str]) -> dict[str, Any]:
    """Return the facts about a systemd unit that the checks need.

    The unit's text stays on the host, because drop-ins often contain passwords.
    """
    whole = "\n".join([text, *drop_ins.values()]).replace("\\\n", " ")
    # Use the last ExecStart. Only a unit of the type oneshot can have more than one.
    command = "".join(re.findall(r"(?m)^[ \t]*ExecStart[ \t]*=(.*)", whole)[-1:]).strip()
    return {
        "exists": bool(text),
        "has_command": bool(command),
        "options": [re.sub(r"[ =]\W?nvidia=", "=nvidia", option) for option in _OPTIONS.findall(command)],
        "disabled_by": [path for path, own in drop_ins.items() if _DISABLING.search(own)],
    }


def without_orderings(text: str, names: Collection[str]) -> str:
    """Return the unit's text with the named units removed from its After= and Before= lines."""

    def shorten(line: re.Match[str]) -> str:
        kept = [name for name in line[2].split() if name not in names]
        return f"{line[1]}={' '.join(kept)}\n" if kept else ""

    return re.sub(r"(?m)^(After|Before)=(.*)\n", shorten, text)
