"""The type of the record that stores a host's proof (debugger test) results.

A proof tests that the debugger can stop in a kernel.
"""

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
    project: NotRequired[StoredResult | None]
    # By GPU UUID. The type is Any so that damaged results for one GPU do not invalidate the other GPUs' results.
    gpus: dict[str, Any]
