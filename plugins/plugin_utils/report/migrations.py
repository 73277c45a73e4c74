"""Reports and surveys of earlier releases, brought to today's shape. All of them are of format 1."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...module_utils.modulefile_text import modulefile_evidence
from ...module_utils.unit_text import unit_evidence
from ..core.finding import Kind, Status
from ..core.waivers import read_found
from ..subjects.registry import all_checks

_BUS_ADDRESS = re.compile(r"\b([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\b", re.IGNORECASE)


def upgraded_finding(finding: dict[str, Any]) -> dict[str, Any]:
    """In earlier releases a finding had only its texts."""
    if finding["status"] == Status.OK or "kind" in finding:
        return finding
    indexes, rest = read_found(finding["found"])
    addresses = [address + (function or ".0") for address, function in _BUS_ADDRESS.findall(rest)]
    check = next((check for check in all_checks() if check.id == finding["id"]), None)
    kind = Kind.UNOBSERVED if rest == "not observed" else check.kind if check else Kind.SETTING
    fields = {"gpus": indexes or addresses, "role": check and check.role}
    if finding["remedy"].startswith("ansible-playbook "):
        with suppress(ValueError):
            fields["command"] = shlex.split(finding["remedy"].partition(" --limit ")[0])
    return {**finding, "kind": kind.value, "faults": rest.split("; ")} | {
        k: v for k, v in fields.items() if v
    }


def _unit(unit: dict[str, Any]) -> dict[str, Any]:
    if "drop_ins" not in unit:
        return unit
    return {
        "enabled": unit["enabled"],
        "active": unit["active"],
        **unit_evidence(unit.get("text", ""), unit["drop_ins"]),
    }


def _modulefile(found: Any) -> Any:
    return modulefile_evidence(found) if isinstance(found, str) else found


def _cuda_init(probe: dict[str, Any]) -> dict[str, Any]:
    if "output" not in probe:
        return probe
    answer = re.search(r"(?m)^returned ([0-9]+) ?(\w*)|^unloadable (.*)", probe["output"])
    code, error, unloadable = answer.groups("") if answer else ("", "", "")
    fields = {"code": int(code) if code else None, "error": error, "unloadable": unloadable}
    return {key: value for key, value in probe.items() if key != "output"} | fields


_PROBES = {
    "units": lambda probe: {name: _unit(unit) for name, unit in probe.items()},
    "modules": lambda probe: {
        **probe,
        "files": {path: _modulefile(row) for path, row in probe["files"].items()},
    },
    "cuda_init": _cuda_init,
}


def upgraded_survey(survey: Mapping[str, Any]) -> dict[str, Any]:
    """These probes once returned whole texts. One that failed, or is damaged, is left for its reader to report."""
    upgraded = dict(survey)
    for name, upgrade in _PROBES.items():
        with suppress(AttributeError, KeyError, TypeError):
            upgraded[name] = upgrade(survey[name])
    return upgraded
