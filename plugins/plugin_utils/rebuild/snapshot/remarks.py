"""Tell the user what a snapshot does not keep, what it waives, and what it leaves to be repaired."""

from collections.abc import Collection, Mapping, Sequence

from ...core.desired import Desired
from ...core.finding import Finding, Status
from ...core.host import Host
from ...core.subject import Variables
from ...subjects.scope import for_host
from ..notes import with_host_names
from .not_kept import not_kept
from .waivers import in_words, serious_faults

Remarks = Mapping[str, Sequence[str]]  # One host's sentences, by the keys of _HEADINGS.

_HEADINGS = {
    "faults": "These faults are too serious to waive, so an audit reports them:",
    "not_kept": "The snapshot does not keep the following. A rebuilt host will not have it unless you add it:",
    "waived": "An audit accepts these differences until their waivers in debuglab_waivers expire:",
}


def remarks_on(desired: Desired, host: Host, surveyed: Variables, packaged_files: Collection[str]) -> Remarks:
    """Return the remarks on one host. `desired` is what the snapshot's variables ask for."""
    return {
        "faults": [_fault(finding) for finding in serious_faults(for_host(desired, host), host)],
        "not_kept": not_kept(desired, host, surveyed, packaged_files),
        "waived": [f"{waiver['check']}: {waiver['reason']}" for waiver in desired["debuglab_waivers"]],
    }


def _fault(finding: Finding) -> str:
    is_repaired = finding.status is Status.DRIFT
    action = (
        "This fault is drift: provision.yml repairs it on this host, and also when you rebuild the host."
        if is_repaired
        else finding.remedy
    )
    return f"{finding.id}: {in_words(finding)} {action}".strip()


def remark_lines(by_host: Mapping[str, Remarks]) -> list[str]:
    """Return the remarks on all hosts, under their headings."""
    lines = []
    for key, heading in _HEADINGS.items():
        if items := with_host_names({name: remarks[key] for name, remarks in by_host.items()}):
            lines += [heading, *(f"  - {item}" for item in items)]
    return lines
