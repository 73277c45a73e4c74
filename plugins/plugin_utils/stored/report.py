"""report.json, history.json and a kept failure.

docs/report.schema.json is generated from `Report`. In `Annotated`, a text becomes the key's description there.
A tuple lists the values that this release writes; the loader accepts others too, which a later release may add.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from ..core.finding import Kind, Status
from .texts import Time


class Gpu(TypedDict):
    name: str
    uuid: str | None
    bus_id: str
    vbios: str | None
    mig: NotRequired[str]
    power_limit: NotRequired[str]


class WaiverTerms(TypedDict):
    reason: str
    until: Annotated[str, "A date, such as 2027-03-31."]
    gpu: NotRequired[str]
    found: NotRequired[str]


class Waiver(WaiverTerms):
    check: str
    expired: bool


class _FindingTexts(TypedDict):
    id: Annotated[str, "A check can give one host several findings."]
    status: Status
    expected: str
    found: str
    why: str
    remedy: str


class Finding(_FindingTexts, total=False):
    faults: Annotated[
        list[str], "Each single fault, as a waiver names it. Unlike `found`, these are never reworded."
    ]
    gpus: Annotated[list[str], "The indexes or bus addresses of the GPUs that the finding is about."]
    role: Annotated[str, "The role that repairs this check's drift."]
    command: Annotated[list[str], "The remedy's arguments, if it is a command, without --limit."]
    kind: Annotated[Kind, "What a finding that is not ok is about."]
    doubt: Annotated[bool, "True for an unknown that fails an audit."]
    since: Annotated[Time, "When this check first had this status, without a break."]
    new: bool
    waiver: WaiverTerms


class FixedFinding(TypedDict):
    id: str
    found: str


class LastKnown(TypedDict):
    time: Time
    driver: str | None
    toolkit: str | None
    gpus: list[Gpu]


class Plan(TypedDict):
    roles: list[str]
    reboot: bool
    deferred: Annotated[str | None, "Who or what the change waits for."]
    batch: NotRequired[Annotated[int | None, "The host's batch, if every host stays as busy as it is now."]]
    changes: NotRequired[list[str]]
    refused: NotRequired[
        Annotated[bool, "True if the change can't be prepared. A real run begins no batch after this host's."]
    ]
    can_restore: NotRequired[Annotated[bool, "Whether the change would be undone if it failed."]]


class KernelResult(TypedDict):
    outcome: Annotated[str, ("passed", "failed", "busy", "not tried")]
    detail: str


Rollback = TypedDict("Rollback", {"from": str, "to": str, "works": bool, "build_log": str, "kernel_log": str})


class _Verdict(TypedDict):
    verdict: Literal["unreachable", "blocked", "drifted", "conforms", "proven"]
    findings: list[Finding]


class Host(_Verdict, total=False):
    reason: Annotated[str | None, "Why the verdict is blocked, in a few words, with the check's id."]
    time: Annotated[Time, "The time of the survey."]
    compared_with: Annotated[Time, "The time of the survey that `new` and `mended` refer to."]
    last_known: Annotated[LastKnown, "If the GPUs were not seen: the host as it was when they last were."]
    address: Annotated[str | None, "Where the inventory reaches the host. Null for the controller."]
    machine: Annotated[str | None, "A digest of the host's machine id."]
    asked: Annotated[str | None, "A digest of the desired state that the host was judged against."]
    overrides: Annotated[list[str], "The variables of the desired state that -e set."]
    from_earlier_run: Annotated[bool, "True if the run left this host out, and this is its last state."]
    plan: Annotated[Plan, "After --check: what a real run would do to the host."]
    acceptance: Annotated[
        dict[str, KernelResult],
        "After a change of the driver or the GPUs: the kernel's result, by the UUID of each GPU or MIG instance.",
    ]
    rollback: Annotated[
        Rollback,
        "The change was undone, from the new driver to the old, which may be the same. The logs are the new one's.",
    ]
    family: Literal["linux", "windows"] | None
    system: str | None
    driver: str | None
    toolkit: str | None
    toolkit_path: str | None
    shell_file: Annotated[str | None, "The file to source, for a toolkit from conda-forge."]
    proven_at: Annotated[Time | None, "The time of the oldest of the GPUs' valid proofs."]
    gpus: Annotated[list[Gpu] | None, "Null if the GPUs were not seen."]
    gone_gpus: list[Gpu]
    groups: list[str]
    pinned: Annotated[list[str], "Which of driver, toolkit and gpus the inventory fixes."]
    changes: Annotated[list[str], "Versions that changed since the run before."]
    mended: Annotated[list[FixedFinding], "Findings of the run before that are fixed now."]
    waivers: list[Waiver]


class Report(TypedDict):
    format: int
    time: NotRequired[Time]
    purpose: NotRequired[Annotated[str, ("audit", "provision", "check", "prove", "pairs")]]
    finished: NotRequired[
        Annotated[bool, "False in the report that provision writes before its first change."]
    ]
    what_if: NotRequired[Annotated[bool, "True if the run left history.json and debuglab.prom as they were."]]
    skipped: NotRequired[Annotated[list[str], "The hosts that have no GPU, and of which nothing is asked."]]
    hosts: dict[str, Host]


class _HostHistory(TypedDict):
    inventory: str | None
    entries: list[Host]


class _HostsOfOneName(_HostHistory, total=False):
    namesakes: list[_HostHistory]  # other inventories' hosts that have the same name


class History(TypedDict):
    hosts: dict[str, _HostsOfOneName]


class Failure(TypedDict, total=False):
    logs: dict[str, str]  # by path
    survey_before: dict[str, Any]  # a copy of the saved survey, with its own format number
