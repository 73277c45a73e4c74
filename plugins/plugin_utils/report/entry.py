"""One host's entry in report.json."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ..judge import verdict_of
from ..model.desired import Desired
from ..model.finding import OPEN, Finding, Status
from ..model.host import Host, Unobserved
from ..model.toolkit import CondaFolder
from ..proving import standing_breakpoints
from ..selection import best_toolkit, toolkit_in_use

Entry = dict[str, Any]
_PINNED_BY = {
    "driver": "nvidia_driver_version",
    "toolkit": "cuda_toolkit_version",
    "gpus": "verify_gpu_count",
}


def bare_entry(verdict: str, findings: Iterable[Finding], time: datetime | None = None) -> Entry:
    """For a host of which nothing is known."""
    return {
        "verdict": verdict,
        "time": (time or datetime.now(UTC)).isoformat(timespec="seconds"),
        "family": None,
        "system": None,
        "driver": None,
        "toolkit": None,
        "toolkit_path": None,
        "gpus": None,
        "proven_at": None,
        "groups": [],
        "pinned": [],
        "changes": [],
        "mended": [],
        "waivers": [],
        "findings": [finding.to_json() for finding in findings],
    }


def entry_of(desired: Desired, host: Host, findings: Sequence[Finding]) -> Entry:
    entry = bare_entry("", findings, host.time)
    entry["family"], entry["groups"] = host.family, list(desired.groups)
    entry["pinned"] = [key for key, variable in _PINNED_BY.items() if desired[variable] is not None]
    in_force = desired.waivers_in_force(host.time.date()).values()
    entry["waivers"] = [
        {**waiver, "expired": waiver not in in_force} for waiver in desired["debuglab_waivers"]
    ]
    with suppress(Unobserved):
        entry["system"] = f"{host.system.distribution} {host.system.version or ''}".strip()
    with suppress(Unobserved):
        entry["gpus"] = [
            {"name": gpu.name, "uuid": gpu.uuid, "bus_id": gpu.bus_id, "vbios": gpu.vbios}
            for gpu in host.gpus
        ]
        entry["driver"] = str(host.smi.driver_version or "") or None
    with suppress(Unobserved):
        if toolkit := toolkit_in_use(desired, host) or best_toolkit(desired, host):
            entry["toolkit"], entry["toolkit_path"] = str(toolkit.version), toolkit.path
    with suppress(Unobserved):
        if proofs := standing_breakpoints(desired, host):
            entry["proven_at"] = min(proof.time for proof in proofs).isoformat()
    with suppress(Unobserved):
        if (folder := host.read(CondaFolder)).state == "complete":
            entry["shell_file"] = f"{folder.path}/env.sh"
    settle(entry)
    return entry


def settle(entry: Entry) -> None:
    """Mark the waived findings, and give the verdict on the rest."""
    waivers = {waiver["check"]: waiver for waiver in entry["waivers"] if not waiver["expired"]}
    for finding in entry["findings"]:
        if finding["status"] != Status.OK and (waiver := waivers.get(finding["id"])):
            finding["waiver"] = {"reason": waiver["reason"], "until": waiver["until"]}
    if entry["verdict"] != "unreachable":
        entry["verdict"] = verdict_of((f["id"], f["status"]) for f in entry["findings"] if "waiver" not in f)


def open_findings(entry: Entry) -> list[dict[str, Any]]:
    return [finding for finding in entry["findings"] if finding["status"] in OPEN and "waiver" not in finding]
