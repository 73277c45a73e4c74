"""The record of a host's proofs."""

from typing import Any, Literal, NotRequired, TypedDict

from .texts import Time


class StoredResult(TypedDict):
    outcome: Literal["passed", "failed", "passed_over"]
    time: Time
    summary: str | None
    stage: NotRequired[str | None]
    cause: NotRequired[str | None]
    remedy: NotRequired[str | None]
    output: NotRequired[str | None]


class StoredProof(TypedDict):
    basis: dict[str, str]
    time: Time
    rehearsal: NotRequired[StoredResult | None]
    gpus: dict[str, Any]  # by UUID. A GPU whose results are damaged costs the other GPUs nothing.
