"""Which findings a waiver covers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from ...module_utils.gpu_modes import Identity
from .desired import Desired
from .finding import Finding
from .host import Host

Waiver = Mapping[str, Any]

# A waiver's `found` is a list of faults, separated by semicolons. It may begin with GPUs: "GPU 0, 1: x8 of x16".
_ON_GPUS = re.compile(r"GPU (\d+(?:, \d+)*): (.*)", re.DOTALL)


def read_found(found: str) -> tuple[list[str], str]:
    """The GPUs that a waiver's `found` begins with, and the rest of it."""
    match = _ON_GPUS.fullmatch(found)
    return (match[1].split(", "), match[2]) if match else ([], found)


def has_expired(waiver: Waiver, today: date) -> bool:
    return date.fromisoformat(waiver["until"]) < today


def _items(*texts: str) -> set[str]:
    return {" ".join(item.lower().split()) for text in texts for item in read_found(text)[1].split(";")}


def names_a_fault_of(waiver: Waiver, faults: Sequence[str]) -> bool:
    """Then it is still needed, even if the finding has other faults too."""
    return bool(waiver.get("found") and _items(waiver["found"]) & _items(*faults))


@dataclass(frozen=True)
class Waivers:
    waivers: Sequence[Waiver]
    gpus: Sequence[Identity]

    @classmethod
    def in_force(cls, desired: Desired, host: Host) -> Self:
        waivers = [w for w in desired["debuglab_waivers"] if not has_expired(w, host.time.date())]
        return cls(waivers, [gpu.identity for gpu in host.gpus_seen])

    def cover(self, finding: Finding) -> bool:
        """Whether nothing of the finding is left."""
        return bool(self.waivers) and all(waiver for __, waiver in self.divide(finding))

    def divide(self, finding: Finding) -> list[tuple[Finding, Waiver | None]]:
        """The parts of a finding, each with its waiver. Only a finding about several GPUs has several."""
        if not finding.indexes:
            of_each = [self._waiver_of(finding, address) for address in finding.gpus or [None]]
            return [(finding, of_each[0] if all(of_each) else None)]
        by_index = {index: self._waiver_of(finding, index) for index in finding.indexes}
        distinct = {id(waiver): waiver for waiver in by_index.values()}.values()
        return [
            (finding.on_gpus([index for index, own in by_index.items() if own is waiver]), waiver)
            for waiver in distinct
        ]

    def _waiver_of(self, finding: Finding, place: str | None) -> Waiver | None:
        """Several waivers may cover a finding together. Of two that apply, the later one in the inventory counts."""
        fitting = [w for w in reversed(self.waivers) if w["check"] == finding.id and self._is_for(w, place)]
        named = _items(*(waiver["found"] for waiver in fitting if waiver.get("found")))
        # A `found` that was copied from a report has today's words.
        forms: Iterable[set[str]] = filter(None, (_items(*finding.faults), _items(finding.found)))
        covered = next((faults for faults in forms if faults <= named), set())
        return next((w for w in fitting if not w.get("found") or covered & _items(w["found"])), None)

    def _is_for(self, waiver: Waiver, place: str | None) -> bool:
        chosen = [waiver["gpu"]] if waiver.get("gpu") else read_found(waiver.get("found") or "")[0]
        gpu = next((gpu for gpu in self.gpus if place and gpu.matches(place)), None)
        return not chosen or bool(gpu and any(map(gpu.matches, chosen)))
