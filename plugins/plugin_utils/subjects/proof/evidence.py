"""Parse the proof (debugger test) results that are saved on a host."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Self

from ....module_utils import formats
from ....module_utils.shapes import validation_error
from ...stored.proof import StoredProof, StoredResult
from .failures import with_cause


@dataclass(frozen=True)
class ProofResult:
    outcome: str  # passed, failed or passed_over
    summary: str
    time: datetime
    stage: str
    cause: str
    remedy: str

    @classmethod
    def parse(cls, raw: Any) -> Self:
        raw = with_cause(raw)
        time = datetime.fromisoformat(raw["time"])
        return cls(
            raw["outcome"], raw["summary"], time, *(raw.get(k, "") for k in ("stage", "cause", "remedy"))
        )


@dataclass(frozen=True)
class ProofRecord:
    basis: Mapping[str, str]  # The boot, driver and tools with which the proof ran.
    time: datetime
    rehearsal: ProofResult | None  # The result of the breakpoint in host code, on a machine without a GPU.
    project: ProofResult | None  # The result of building the sample project, on Windows.
    # The keys are the GPU's UUID, and then the name of the proof.
    gpus: Mapping[str, Mapping[str, ProofResult]]


def records_in(raw: Any) -> list[dict[str, Any]]:
    """Return the valid records.

    Windows returns each record as JSON text. A damaged record is ignored, because the debugger test can run again.
    """
    records = []
    for stored in raw:
        with suppress(ValueError):
            record = json.loads(stored) if isinstance(stored, str) else stored
            if not validation_error(StoredProof, record) and record.get("format", 1) == formats.RECORD:
                gpus = {
                    uuid: of_gpu
                    for uuid, of_gpu in record["gpus"].items()
                    if not validation_error(dict[str, StoredResult], of_gpu)
                }
                records.append({**record, "gpus": gpus})
    return records


@dataclass(frozen=True)
class Proofs:
    PROBE: ClassVar[str] = "proofs"
    records: tuple[ProofRecord, ...]  # The records of root and of this user, newest first.

    @classmethod
    def parse(cls, raw: Any) -> Self:
        records = [
            ProofRecord(
                record["basis"],
                datetime.fromisoformat(record["time"]),
                ProofResult.parse(record["rehearsal"]) if record.get("rehearsal") else None,
                ProofResult.parse(record["project"]) if record.get("project") else None,
                {
                    uuid: {name: ProofResult.parse(result) for name, result in results.items()}
                    for uuid, results in record["gpus"].items()
                },
            )
            for record in records_in(raw)
        ]
        return cls(tuple(sorted(records, key=lambda record: record.time, reverse=True)))


@dataclass(frozen=True)
class Dcgm:
    PROBE: ClassVar[str] = "dcgm"
    profiling: tuple[str, ...]  # the processes that may hold the GPUs' counters

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(tuple(raw["profiling"]))
