"""Check which of the GPUs in nvidia-smi's output can be debugged."""

from dataclasses import replace
from typing import Any

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Finding, Status
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import Gpu
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu.checks import debuggable
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_checks

from ..diagnosis import Diagnosis, Examination
from ..no_inventory import desired_without_inventory

# These audit checks need only the output of nvidia-smi.
_HEALTH = ("health.recovery", "health.memory_repair", "health.ecc_errors")


def examine_gpus(host: Host) -> Examination:
    smi = host.smi
    findings = [
        replace(finding := _debuggable(gpu), id="gpu.debuggable", found=f"{gpu.label}: {finding.found}")
        for gpu in smi.gpus
    ]
    checks = {check.id: check for check in all_checks() if host.family in check.systems}
    health = (finding for id in _HEALTH for finding in checks[id].run(desired_without_inventory(), host))
    findings += [finding for finding in health if finding.status is not Status.OK]
    if not smi.gpus:
        why, remedy = (
            "The driver did not find or could not initialize a GPU.",
            "Run `debuglab doctor` on the machine where nvidia-smi found no GPU.",
        )
        findings.append(Finding("gpu.present", Status.BLOCKED, "an NVIDIA GPU", "none", why, remedy))
    driver = str(smi.driver_version) if smi.driver_version else None
    details = {"driver_version": driver, "gpus": [_describe(gpu) for gpu in smi.gpus]}
    return Examination(list(map(Diagnosis, findings)), details)


def _debuggable(gpu: Gpu) -> Finding:
    finding, action = debuggable(gpu), gpu.health.recovery_action
    # With "Drain and Reset", the GPU still works until its jobs have ended.
    if action not in ("Reset", "Reboot"):
        return finding
    why, remedy = (
        "The GPU can't start a CUDA program until it has been reset or the host has been rebooted.",
        "Follow the remedy of the finding health.recovery.",
    )
    return Finding(finding.id, Status.BLOCKED, finding.expected, f"it needs a {action.lower()}", why, remedy)


def _describe(gpu: Gpu) -> dict[str, Any]:
    return {
        "name": gpu.name,
        "driver_model": gpu.driver_model.current,
        "ecc": gpu.ecc.current,
        "mig": gpu.mig.current,
        "persistence": gpu.persistence,
    }
