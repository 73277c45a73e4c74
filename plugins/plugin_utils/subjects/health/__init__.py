"""Watch the health of the GPUs. debuglab only reports a GPU's health problems, and no role repairs them."""

from ...core.check import BOTH
from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import Subject, Variables


def _describe(desired: Desired, host: Host, found: Variables) -> Variables:
    return {"verify_gpu_count": len(host.gpus)} if host.gpus_seen else {}


SUBJECT = Subject(
    probes=("kernel_log",),
    probes_when=lambda desired: desired.is_administered,
    snapshot=dict.fromkeys(BOTH, _describe),
)
