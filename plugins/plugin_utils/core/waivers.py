"""Match findings against waivers. A waiver is an inventory entry with which the user accepts a finding until a date."""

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

# A waiver's `found` text lists faults, separated by semicolons. The text may start with GPU indexes, as in "GPU 0, 1:
# x8 of x16".
_ON_GPUS = re.compile(r"GPU (\d+(?:, \d+)*): (.*)", re.DOTALL)


def read_found(found: str) -> tuple[list[str], str]:
    """Split a waiver's `found` text into the GPU indexes at its start and the remaining text."""
    match = _ON_GPUS.fullmatch(found)
    return (match[1].split(", "), match[2]) if match else ([], found)


def has_expired(waiver: Waiver, today: date) -> bool:
    return date.fromisoformat(waiver["until"]) < today


def _fault_set(*texts: str) -> set[str]:
    return {" ".join(item.lower().split()) for text in texts for item in read_found(text)[1].split(";")}


def names_a_fault_of(waiver: Waiver, faults: Sequence[str]) -> bool:
    """Return True if the waiver names at least one of these faults.

    A waiver that names one current fault is still needed, even if the finding also has other faults.
    """
    return bool(waiver.get("found") and _fault_set(waiver["found"]) & _fault_set(*faults))


@dataclass(frozen=True)
class Waivers:
    waivers: Sequence[Waiver]
    gpus: Sequence[Identity]

    @classmethod
    def in_force(cls, desired: Desired, host: Host) -> Self:
        waivers = [w for w in desired["debuglab_waivers"] if not has_expired(w, host.time.date())]
        return cls(waivers, [gpu.identity for gpu in host.gpus_seen])

    def cover(self, finding: Finding) -> bool:
        """Return True if the waivers cover every fault and every GPU of the finding."""
        return bool(self.waivers) and all(waiver for __, waiver in self.divide(finding))

    def divide(self, finding: Finding) -> list[tuple[Finding, Waiver | None]]:
        """Split the finding into parts, and return each part with its waiver, or with None if it is not waived.

        Only a finding about several GPUs can have more than one part.
        """
        if not finding.indexes:
            per_gpu = [self._waiver_of(finding, address) for address in finding.gpus or [None]]
            return [(finding, per_gpu[0] if all(per_gpu) else None)]
        by_index = {index: self._waiver_of(finding, index) for index in finding.indexes}
        distinct = {id(waiver): waiver for waiver in by_index.values()}.values()
        return [
            (finding.on_gpus([index for index, own in by_index.items() if own is waiver]), waiver)
            for waiver in distinct
        ]

    def _waiver_of(self, finding: Finding, gpu_id: str | None) -> Waiver | None:
        """Return the waiver that covers the finding on this GPU, or None.

        Several waivers may each name some of the finding's faults. If several apply, return the last one in the
        inventory.
        """
        applicable = [
            w for w in reversed(self.waivers) if w["check"] == finding.id and self._applies_to_gpu(w, gpu_id)
        ]
        named = _fault_set(*(waiver["found"] for waiver in applicable if waiver.get("found")))
        # Also compare with the finding's `found` text, because the user may have copied that text from a report.
        forms: Iterable[set[str]] = filter(None, (_fault_set(*finding.faults), _fault_set(finding.found)))
        covered = next((faults for faults in forms if faults <= named), set())
        return next((w for w in applicable if not w.get("found") or covered & _fault_set(w["found"])), None)

    def _applies_to_gpu(self, waiver: Waiver, gpu_id: str | None) -> bool:
        chosen = [waiver["gpu"]] if waiver.get("gpu") else read_found(waiver.get("found") or "")[0]
        gpu = next((gpu for gpu in self.gpus if gpu_id and gpu.matches(gpu_id)), None)
        return not chosen or bool(gpu and any(map(gpu.matches, chosen)))
