"""What came of calling cuInit in an ordinary user's login."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from ...core.host import Host, Unobserved


@dataclass(frozen=True)
class CudaInit:
    PROBE: ClassVar[str] = "cuda_init"
    tried: bool
    user: str = ""
    uid: int | None = None
    groups: Sequence[int] = ()
    rc: int | None = None  # of the process that asked; None if it outlasted `timeout`
    timeout: float = 0
    began: bool = True  # whether the login got as far as our program
    unloadable: str = ""
    code: int | None = None  # cuInit's
    error: str = ""  # the name of that code
    library: str = ""
    variables: Sequence[str] = ()  # those of the login that bear on CUDA; their names alone
    devices: Sequence[str] | None = None  # each UUID, as bare hexadecimal digits
    # These two are asked only after a failure.
    starts_without_login: bool = False
    starts_for_root: bool = False

    def gives(self, uuid: str) -> bool:
        return uuid.partition("-")[2].replace("-", "").lower() in (self.devices or ())


def cuda_starts(host: Host) -> bool:
    """Whether the driver was seen to serve an ordinary user, even if a login's own settings spoil that."""
    with suppress(Unobserved):
        run = host.read(CudaInit)
        return (run.code == 0 and run.rc == 0) or run.starts_without_login
    return False
