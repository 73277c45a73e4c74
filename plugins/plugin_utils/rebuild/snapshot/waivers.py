"""Write the waivers of a snapshot: faults that no variable can describe, such as a GPU in a slow PCIe slot."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from ...core.desired import Desired
from ...core.finding import Finding
from ...core.host import Host
from ...core.waivers import Waivers
from ...platform.linux.kernel import DriverFiles
from ...subjects.registry import judge

_DAYS = 90
# If one of these checks fails, CUDA does not work on the host, now or after the next boot.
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
# If one of these checks fails, users can't build their programs, or can't run a tool that the host should have.
NEEDED_TO_BUILD = (
    "conda.usable",
    "driver.compatible",
    "nsight.folder",
    "nsight.tools",
    "toolkit.compatible",
    "toolkit.folder",
    "toolkit.host_compiler",
    "toolkit.installed",
    "toolkit.packages",
    "toolkit.usable",
)
# If one of these checks fails, no debugger stops in a kernel. That does not matter on a server.
NEEDED_TO_DEBUG = (
    "driver.debugger_library",
    "gpu.debuggable",
    "monitor.installed",
    "nsight.debugger",
    "nsight.debugger_matches",
)


def serious_faults(desired: Desired, host: Host) -> list[Finding]:
    """Return the findings that make the host useless for its profile.

    A snapshot (an inventory generated from a host) never has a waiver for a serious fault.
    """
    return [finding for finding in _unwaived(desired, host) if _is_serious(finding, desired, host)]


def _is_serious(finding: Finding, desired: Desired, host: Host) -> bool:
    if finding.id in (*VITAL, *NEEDED_TO_BUILD):
        return True
    if desired["debuglab_profile"] == "server":
        return False
    # If the package of the debugger's library is missing, this check reports it.
    if finding.id == "driver.packages":
        return not host.read(DriverFiles).has_debugger_library
    return finding.id in NEEDED_TO_DEBUG


def _unwaived(desired: Desired, host: Host) -> list[Finding]:
    """Return every open finding that the inventory does not waive.

    A waiver for one finding can reveal another finding, so the checks are repeated until no new finding appears.
    """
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
    until = (host.time + timedelta(days=_DAYS)).date().isoformat()
    return [
        {
            "check": finding.id,
            **scope,
            "found": "; ".join(finding.faults),
            "reason": _reason(finding),
            "until": until,
        }
        for finding in findings
        for scope in [{"gpu": index} for index in finding.indexes] or [{}]
    ]


def in_words(finding: Finding) -> str:
    return f"The check expected {finding.expected}. It found: {finding.found.rstrip('.')}."


def _reason(finding: Finding) -> str:
    return f"{in_words(finding)} The snapshot accepted this. Why it matters: {finding.why}"


def new_waivers(desired: Desired, host: Host) -> list[dict[str, str]]:
    """Return a waiver for each minor fault on each GPU. If CUDA does not work on the host, return no waivers."""
    findings = _unwaived(desired, host)
    if any(finding.id in VITAL for finding in findings):
        return []
    # If a check can't tell whether the next boot will work, a person has to look.
    return _waivers_for([f for f in findings if not (f.is_doubt or _is_serious(f, desired, host))], host)
