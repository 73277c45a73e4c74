"""What a check says."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class Status(StrEnum):
    OK = "ok"
    DRIFT = "drift"
    PENDING = "pending"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


# What needs something done. An `unknown` is not among them, and is not `ok` either.
OPEN = (Status.DRIFT, Status.PENDING, Status.BLOCKED)


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    status: Status
    expected: str
    found: str
    why: str = ""
    remedy: str = ""

    def to_json(self) -> dict[str, str]:
        return {
            "id": self.id,
            "status": self.status.value,
            "expected": self.expected,
            "found": self.found,
            "why": self.why,
            "remedy": self.remedy,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, str]) -> Self:
        return cls(
            data["id"], Status(data["status"]), data["expected"], data["found"], data["why"], data["remedy"]
        )


def in_short(text: str) -> str:
    """A program's output, as one line of a finding."""
    flat = " ".join(text.split())
    return flat if len(flat) <= 900 else f"{flat[:300]} ... {flat[-600:]}"
