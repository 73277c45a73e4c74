"""Reports and surveys of earlier releases, brought to today's shape. All of them are of format 1."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...module_utils.checksums import digest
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


# The SHA-256 of the files that those releases wrote on hosts, and judged to be right.
_ACCEPTED_FILES = {
    "5d2995b1b3b6b1e71c5e5b20ea874f499e95a0b81f2ef85e83d6adc9db2c4438",  # gpu_modes.py of 867cd43
    "8fd4829eac147c3be9c42241e97c19b374a5a5410839fcc8aa7cd22a19776d7a",  # gpu_modes.py of e2e356b
    "68ecc520ddddbc1a822ce25176506b84ad2e82c7cfe0496dd43d7136a0cc2682",  # profiling_rights.py of e2e356b
    "59b537bec56e7c9703ca315ea4153ad604fdd86d6d87dfefe773196817a7df6c",  # debuglab-gpu-modes.service of 867cd43
    "a249365b93ec7406c6f5f2841a399c15f59d438b20011b115580a9e260b7883c",  # debuglab-cuda.sh of 867cd43
}
_PINNED = "*nvidia* cuda-drivers* libcuda* libnv* libxnvctrl*"


def _with_prerouting_chain(text: str) -> str:
    """867cd43's table had the input chain alone."""
    chain = re.search(r"(?ms)^\tchain input \{\n.*?^\t\}\n", text)
    if not chain or "chain prerouting" in text:
        return text
    twin = chain[0].replace("input", "prerouting").replace("priority -10", "priority -150")
    return text.replace(chain[0], twin.replace("syn drop", "syn fib daddr type local drop") + chain[0])


def _files(survey: Mapping[str, Any]) -> dict[str, Any]:
    """A file that was right for the release that made the survey stays right in that survey."""
    has_foreign_packages = any(":" in row["name"] for row in survey.get("packages", ()))
    files = {}
    for path, row in survey["files"].items():
        text = row.get("text")
        if text is None:
            files[path] = row
        elif digest(text) in _ACCEPTED_FILES:
            files[path] = {**row, "accepted": True}
        elif path.endswith("/firewall-shut.nft"):
            files[path] = {**row, "text": _with_prerouting_chain(text)}
        elif path.endswith("/debuglab-driver") and not has_foreign_packages:
            for_any = " ".join(f"{name}:any" for name in _PINNED.split())
            files[path] = {**row, "text": text.replace(_PINNED, for_any)}
        else:
            files[path] = row
    return files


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
    with suppress(AttributeError, KeyError, TypeError):
        upgraded["files"] = _files(survey)
    return upgraded
