"""The waivers of a snapshot: what no variable can say, such as a narrow slot or a missing boot service."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from ...core.desired import Desired
from ...core.finding import Finding
from ...core.host import Host
from ...core.waivers import Waivers
from ...subjects.registry import judge

_DAYS = 90
# With a fault in one of these, CUDA does not work on the host, or won't after its next boot.
VITAL = (
    "gpu.present",
    "gpu.visible",
    "driver.present",
    "driver.responds",
    "driver.loaded",
    "driver.cuda_init",
    "driver.files",
    "driver.may_load",
    "driver.next_kernel",
    "driver.fabric_manager",
    "boot.driver",
    "health.fabric",
    "health.memory_repair",
    "health.recovery",
    "health.xid",
    "proof.breakpoint",
    "proof.kernel",
)


def vital_faults(desired: Desired, host: Host) -> list[str]:
    """The ids of the checks which say that the host does not work, whatever else were waived."""
    faults = (finding for finding in _unwaived(desired, host) if finding.id in VITAL)
    return sorted({finding.id for finding in faults})


def _unwaived(desired: Desired, host: Host) -> list[Finding]:
    """A waiver can bring to light what its finding had left out, so this goes on until nothing is left."""
    found: list[Finding] = []
    while True:
        waivers = [*desired["debuglab_waivers"], *_waivers_for(found, host)]
        so_far = replace(desired, values={**desired.values, "debuglab_waivers": waivers})
        in_force = Waivers.in_force(so_far, host)
        more = [
            part
            for finding in judge(so_far, host).findings
            for part, waiver in in_force.divide(finding)
            if part.is_open and not waiver and part not in found
        ]
        if not more:
            return found
        found += more


def _waivers_for(findings: Sequence[Finding], host: Host) -> list[dict[str, str]]:
    terms = {
        "reason": "It was so when the snapshot was taken.",
        "until": (host.time + timedelta(days=_DAYS)).date().isoformat(),
    }
    return [
        {"check": finding.id, **scope, "found": "; ".join(finding.faults), **terms}
        for finding in findings
        for scope in [{"gpu": index} for index in finding.indexes] or [{}]
    ]


def new_waivers(desired: Desired, host: Host) -> list[dict[str, str]]:
    """One for each fault that was seen, on each GPU; none for a host that does not work."""
    findings = _unwaived(desired, host)
    if any(finding.id in VITAL for finding in findings):
        return []
    # What can't be told of the next boot is for a person to look at.
    return _waivers_for([finding for finding in findings if not finding.is_doubt], host)
