"""Decide which GPUs can run device code that was built for an architecture."""

import re
from dataclasses import dataclass
from typing import Self

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.tables import generations
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

_NAME = re.compile(r"(sm|compute)_([0-9]{2,3})([af]?)", re.IGNORECASE)


@dataclass(frozen=True, order=True, slots=True)
class Code:
    number: int  # 86 for compute capability 8.6
    suffix: str = ""  # "a" means only this compute capability, and "f" means only its family.
    is_ptx: bool = False

    @classmethod
    def all_in(cls, text: str) -> list[Self]:
        return [cls(int(n), s.lower(), kind.lower() == "compute") for kind, n, s in _NAME.findall(text)]

    def runs_on(self, gpu: int) -> bool:
        """Return whether the GPU can run this code.

        Machine code also runs on later minor versions, and the driver compiles plain PTX for any later GPU.
        """
        if self.suffix == "a":
            return gpu == self.number
        same_family = gpu // 10 == self.number // 10
        return gpu >= self.number and (same_family or (self.is_ptx and not self.suffix))

    def refused_by(self, toolkit: Version) -> bool:
        """Return whether the toolkit can't build this architecture.

        Return False if debuglab does not know whether the toolkit supports the architecture.
        """
        rows = [row for row in generations() if number_of(row.capability) <= self.number]
        if not rows:
            return toolkit.major >= 7  # CUDA 7 dropped compute capability 1.x.
        row = max(rows, key=lambda row: row.capability)
        return not row.supports_toolkit(toolkit)

    def __str__(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.number}{self.suffix}"


def number_of(capability: Version) -> int:
    return capability.parts[0] * 10 + capability.parts[1]
