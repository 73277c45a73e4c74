"""The result of calling cuInit in an ordinary user's login shell."""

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
    rc: int | None = None  # the exit code of the test process; None if it ran longer than `timeout`
    timeout: float = 0
    began: bool = True  # whether the login shell started debuglab's test program
    unloadable: str = ""
    code: int | None = None  # the return code of cuInit
    error: str = ""  # the name of that code
    library: str = ""
    variables: Sequence[str] = ()  # the names of the login shell's environment variables that affect CUDA
    devices: Sequence[str] | None = None  # the UUID of each CUDA device, as hexadecimal digits only
    # The survey tests the next two fields only after cuInit has failed.
    starts_without_login: bool = False
    starts_for_root: bool = False

    def has_device(self, uuid: str) -> bool:
        return uuid.partition("-")[2].replace("-", "").lower() in (self.devices or ())


def cuda_starts(host: Host) -> bool:
    """Return True if cuInit succeeded for an ordinary user, with or without the login shell's environment."""
    with suppress(Unobserved):
        run = host.read(CudaInit)
        return (run.code == 0 and run.rc == 0) or run.starts_without_login
    return False
