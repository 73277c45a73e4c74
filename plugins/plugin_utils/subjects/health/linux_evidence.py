"""Parse the errors of GPUs (Xids) and of NVSwitches (SXids) in the kernel log."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Self

# In MIG mode, the log line has the MIG instance after the PCI address.
_XID = re.compile(r"\[ *(\d+)\.\d+\] .*?\b(S?Xid) \((?:PCI:)?([0-9a-fA-F:.]+)[^)\n]*\): (\d+)")
# The driver can log "fallen off the bus" without Xid 79, which means the same.
_OFF_THE_BUS = re.compile(r"\[ *(\d+)\.\d+\] NVRM: GPU ([0-9a-fA-F:]+)\.\d: GPU has fallen off the bus")


@dataclass(frozen=True)
class Xid:
    kind: str  # "Xid", or "SXid" for a fatal error of an NVSwitch
    code: int
    bus_id: str
    age_seconds: float


@dataclass(frozen=True)
class KernelLog:
    PROBE: ClassVar[str] = "kernel_log"
    xids: tuple[Xid, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        text = "\n".join(raw["xids"])
        found = [*_XID.findall(text), *((time, "Xid", bus, 79) for time, bus in _OFF_THE_BUS.findall(text))]
        return cls(
            tuple(Xid(kind, int(code), bus, raw["now"] - int(time)) for time, kind, bus, code in found)
        )
