"""The GPUs that nvidia-smi describes: which of them can be debugged, and why not."""

from dataclasses import replace
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Finding, Status
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import Gpu
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu.checks import debuggable
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks

from ..adoption import adopting
from ..diagnosis import Diagnosis, Examination

# The audit's checks that need nothing but nvidia-smi's answer.
_HEALTH = ("health.recovery", "health.memory_repair", "health.ecc_errors")


def examine_gpus(host: Host) -> Examination:
    smi = host.smi
    findings = [
        replace(finding := _debuggable(gpu), id="gpu.debuggable", found=f"{gpu.label}: {finding.found}")
        for gpu in smi.gpus
    ]
    checks = {check.id: check for check in all_checks() if host.family in check.systems}
    health = (finding for id in _HEALTH for finding in checks[id].run(adopting(), host))
    findings += [finding for finding in health if finding.status is not Status.OK]
    if not smi.gpus:
        why, remedy = "The driver took no GPU.", "Run `debuglab doctor` on that machine."
        findings.append(Finding("gpu.present", Status.BLOCKED, "an NVIDIA GPU", "none", why, remedy))
    driver = str(smi.driver_version) if smi.driver_version else None
    details = {"driver_version": driver, "gpus": [_describe(gpu) for gpu in smi.gpus]}
    return Examination(list(map(Diagnosis, findings)), details)


def _debuggable(gpu: Gpu) -> Finding:
    finding, action = debuggable(gpu), gpu.health.recovery_action
    # With "Drain and Reset", the GPU still works until its jobs have ended.
    if action not in ("Reset", "Reboot"):
        return finding
    why, remedy = "Until then it runs no new CUDA program.", "Do what health.recovery says."
    return Finding(finding.id, Status.BLOCKED, finding.expected, f"it needs a {action.lower()}", why, remedy)


def _describe(gpu: Gpu) -> dict[str, Any]:
    return {
        "name": gpu.name,
        "driver_model": gpu.driver_model.current,
        "ecc": gpu.ecc.current,
        "mig": gpu.mig.current,
        "persistence": gpu.persistence,
    }
