"""Convert a saved survey (the data collected from a host) from format 1 to format 2.

Two releases wrote format 1: commit 867cd43, and commit e2e356b, which added more keys. A converted survey (a host's
saved data) must produce the same findings as it did in the release that saved it. If a part of the host's data (a
probe) is missing from the saved file, the conversion does not add it. The conversion must give the same result even if
a later release changes the files that the roles write on hosts.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ...module_utils.checksums import digest
from ...module_utils.modulefile_text import modulefile_evidence
from ...module_utils.unit_text import unit_evidence

# The SHA-256 hashes of the files that the two releases wrote on hosts and accepted as correct.
_ACCEPTED_FILES = {
    "5d2995b1b3b6b1e71c5e5b20ea874f499e95a0b81f2ef85e83d6adc9db2c4438",  # gpu_modes.py of 867cd43
    "8fd4829eac147c3be9c42241e97c19b374a5a5410839fcc8aa7cd22a19776d7a",  # gpu_modes.py of e2e356b
    "68ecc520ddddbc1a822ce25176506b84ad2e82c7cfe0496dd43d7136a0cc2682",  # profiling_rights.py of e2e356b
    "59b537bec56e7c9703ca315ea4153ad604fdd86d6d87dfefe773196817a7df6c",  # debuglab-gpu-modes.service of 867cd43
    "a249365b93ec7406c6f5f2841a399c15f59d438b20011b115580a9e260b7883c",  # debuglab-cuda.sh of 867cd43
}
_PINNED = "*nvidia* cuda-drivers* libcuda* libnv* libxnvctrl*"


def to_format_2(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return the saved survey (a host's collected data) in format 2.

    Damaged parts and parts that could not be collected are left unchanged, so that the code that reads them later
    reports the error.
    """
    converted = {"given": [], "rerun": {"options": [], "withheld": []}, **saved, "format": 2}
    with suppress(AttributeError, KeyError, TypeError):
        converted["desired"] = _variables(saved["desired"])
    if isinstance(probes := saved.get("survey"), dict):
        converted["survey"] = converted_probes(probes)
    return converted


def converted_probes(probes: Mapping[str, Any]) -> dict[str, Any]:
    converted = dict(probes)
    for name, convert in _CONVERSIONS.items():
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            if probes[name].keys() != {"error"}:
                converted[name] = convert(probes[name])
    with suppress(AttributeError, KeyError, TypeError):
        converted["files"] = _files(probes)
    return converted


def _variables(values: dict[str, Any]) -> dict[str, Any]:
    """Return the saved inventory variables, corrected for release 867cd43.

    Release 867cd43 never installed libraries from conda-forge, even if cuda_toolkit_libraries was true. Only the host
    data saved by release 867cd43 lacks the variable cuda_toolkit_modules.
    """
    if "cuda_toolkit_modules" not in values and values["cuda_toolkit_source"] == "conda":
        return {**values, "cuda_toolkit_libraries": False}
    return values


def _with_prerouting_chain(text: str) -> str:
    """Add a prerouting chain to the nftables table of release 867cd43, which had only an input chain."""
    chain = re.search(r"(?ms)^\tchain input \{\n.*?^\t\}\n", text)
    if not chain or "chain prerouting" in text:
        return text
    prerouting = chain[0].replace("input", "prerouting").replace("priority -10", "priority -150")
    return text.replace(chain[0], prerouting.replace("syn drop", "syn fib daddr type local drop") + chain[0])


def _files(probes: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the saved data about a host's files to format 2.

    A file that passed the checks of the release that saved the data must also pass the current checks.
    """
    has_foreign_packages = any(":" in row["name"] for row in probes.get("packages", ()) if "name" in row)
    files = {}
    for path, row in probes["files"].items():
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


def _nvidia_smi(probe: dict[str, Any]) -> dict[str, Any]:
    """Convert the nvidia_smi probe. Format 1 stored only the user of each GPU process, and stored pids as strings."""
    owners = [{"pid": int(pid), "name": "", "user": user} for pid, user in probe.get("owners", {}).items()]
    converted = {"processes": owners} | {key: value for key, value in probe.items() if key != "owners"}
    if probe.get("holders"):
        converted["holders"] = [{**row, "pid": int(row["pid"])} for row in probe["holders"]]
    return converted


def _packet_filter(probe: dict[str, Any]) -> dict[str, Any]:
    """Convert the firewall data of release 867cd43, which read only the input chains of nftables.

    The INPUT chains of ufw are dropped, because they contain only jumps to chains that were not read.
    """
    if "loaded" in probe:
        return probe
    entries = []
    for chain in probe["chains"] or ():
        if probe["manager"] != "ufw" or chain["name"] != "INPUT":
            place = {"family": chain["family"], "table": chain["table"], "chain": chain["name"]}
            entries.append({"chain": {"hook": "input", **chain}})
            entries += [{"rule": place | row} for row in chain["rules"]]
    return {key: value for key, value in probe.items() if key != "chains"} | {
        "has_nft": probe["chains"] is not None,
        "loaded": {"nft": entries, "dormant": [], "iptables": []},
        "saved": {"files": [], "nft": [], "dormant": [], "iptables": []},
        "routes": None,
    }


def _debugger_user(user: dict[str, Any]) -> dict[str, Any]:
    """Add the key `all_settings` if it is missing.

    Release 867cd43 read only debuglab's own block in a user's cuda-gdb start-up file.
    """
    return {"all_settings": [line.removeprefix("set cuda ") for line in user["settings"] or ()], **user}


def _each(convert: Callable[[Any], Any], rows: Mapping[str, Any]) -> dict[str, Any]:
    return {name: None if row is None else convert(row) for name, row in rows.items()}


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "cuda_init": _cuda_init,
    "debugger_users": lambda probe: {"users": _each(_debugger_user, probe["users"])},
    # If the old survey did not check for ib_umad, assume that it is loaded, so that no finding is reported.
    "fabric": lambda probe: {"has_umad": True, **probe},
    "listeners": lambda probe: {**probe, "filter": probe["filter"] and _packet_filter(probe["filter"])},
    "modules": lambda probe: {**probe, "files": _each(_modulefile, probe["files"])},
    "nvidia_smi": _nvidia_smi,
    "packet_filter": _packet_filter,
    "system": lambda probe: {"has_operators_driver": probe.get("has_gpu_operator", False), **probe},
    "units": lambda probe: _each(_unit, probe),
}
