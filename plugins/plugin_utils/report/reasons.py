"""Why a host is `blocked`, in a few words."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..core.finding import Kind, Status

_REASONS = {
    Kind.INVENTORY: "error in the inventory",
    Kind.FAILED: "its change failed",
    Kind.REFUSED: "the request can't work here",
    Kind.GPU: "GPU fault",
    Kind.CUDA: "CUDA does not work",
    Kind.BUSY: "in use",
    Kind.OUT_OF_SERVICE: "out of service",
    Kind.EXPOSED: "open debugger port",
    Kind.BOOT: "at risk at the next boot",
    Kind.PROOF: "debugging is not proven",
    Kind.SETTING: "needs a change by hand",
    Kind.HALTED: "the rollout stopped before it",
    Kind.PEERS: "differs from its group",
}
_ORDER = {kind.value: place for place, kind in enumerate(Kind)}


def is_blocking(finding: Mapping[str, Any]) -> bool:
    return bool(finding["status"] == Status.BLOCKED or finding.get("doubt"))


def rank_of(finding: Mapping[str, Any]) -> int:
    """The lowest is the likeliest cause of the others."""
    return _ORDER[finding["kind"]]


def cause_among(findings: Iterable[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    counted = [finding for finding in findings if "waiver" not in finding]
    blocking = list(filter(is_blocking, counted))
    unseen = [f for f in counted if f["status"] == Status.UNKNOWN and not f["id"].startswith("proof.")]
    return min(blocking or unseen, key=rank_of, default=None)


def reason_of(entry: Mapping[str, Any], with_id: bool = True) -> str | None:
    cause = cause_among(entry["findings"]) if entry["verdict"] == "blocked" else None
    if cause is None:
        return None
    words = _REASONS.get(cause["kind"], "not observed") if is_blocking(cause) else "not observed"
    return f"{words} ({cause['id']})" if with_id else words
