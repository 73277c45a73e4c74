"""What a check says. Its texts are for people; all that code needs is in the other fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from .remedy import gpu_option


class Status(StrEnum):
    OK = "ok"
    DRIFT = "drift"
    PENDING = "pending"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


# What needs something done. An `unknown` is not among them, and is not `ok` either.
OPEN = (Status.DRIFT, Status.PENDING, Status.BLOCKED)


class Kind(StrEnum):
    """What a finding is about. Of a host's findings, the one whose kind comes first here is shown first."""

    INVENTORY = "inventory"
    FAILED = "failed"
    GPU = "gpu"
    CUDA = "cuda"
    REFUSED = "refused"
    BUSY = "busy"
    OUT_OF_SERVICE = "out_of_service"
    EXPOSED = "exposed"
    BOOT = "boot"
    PROOF = "proof"
    SETTING = "setting"
    HALTED = "halted"
    PEERS = "peers"
    UNOBSERVED = "unobserved"  # the survey lacks what the check reads
    CONSEQUENCE = "consequence"  # of another finding on the host


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    status: Status
    expected: str
    found: str
    why: str = ""
    remedy: str = ""
    # Each single fault. Users' waivers name them, so they are never reworded; `found` may be.
    faults: tuple[str, ...] = ()
    # Indexes, if the same was found on each of these GPUs. Otherwise the bus addresses of all that it is about.
    gpus: tuple[str, ...] = ()
    role: str = ""  # that repairs it
    command: tuple[str, ...] = ()  # the remedy, if that is a command, without its --limit
    kind: Kind = Kind.SETTING
    is_doubt: bool = False  # an `unknown` that fails an audit, since CUDA may depend on it

    @property
    def is_open(self) -> bool:
        return self.status in OPEN or self.is_doubt

    @property
    def indexes(self) -> tuple[str, ...]:
        return tuple(gpu for gpu in self.gpus if gpu.isdecimal())

    def on_gpus(self, indexes: Sequence[str]) -> Self:
        """The same finding, about these GPUs instead."""
        return replace(
            self,
            gpus=tuple(indexes),
            found=_label(indexes) + self.found.removeprefix(_label(self.indexes)),
            remedy=self.remedy.replace(gpu_option(self.indexes), gpu_option(indexes)),
        )

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "id": self.id,
            "status": self.status.value,
            "expected": self.expected,
            "found": self.found,
            "why": self.why,
            "remedy": self.remedy,
        }
        if self.status is Status.OK:
            return data
        more = {"gpus": [*self.gpus], "role": self.role, "command": [*self.command], "doubt": self.is_doubt}
        return (
            data | {"kind": self.kind.value, "faults": [*self.faults]} | {k: v for k, v in more.items() if v}
        )

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            data["id"],
            Status(data["status"]),
            data["expected"],
            data["found"],
            data["why"],
            data["remedy"],
            faults=tuple(data.get("faults", ())),
            gpus=tuple(data.get("gpus", ())),
            role=data.get("role", ""),
            command=tuple(data.get("command", ())),
            kind=Kind(data.get("kind", Kind.SETTING)),
            is_doubt=data.get("doubt", False),
        )


def _label(indexes: Sequence[str]) -> str:
    return f"GPU {', '.join(indexes)}: " if indexes else ""


def in_short(text: str) -> str:
    """A program's output, as one line of a finding."""
    flat = " ".join(text.split())
    return flat if len(flat) <= 900 else f"{flat[:300]} ... {flat[-600:]}"
