"""The facts about a host that decide which roles are managed on it."""

from contextlib import suppress

from ...core.desired import Desired
from ...core.host import Host, PciBus, SmiRun, Unobserved
from ...core.subject import DECLARED, Subject
from ...platform.linux.found_files import Files
from ...platform.windows.store import Records

# On a Kubernetes node, NVIDIA's GPU Operator does the work of these roles.
ROLES_OF_THE_OPERATOR = ("nvidia_driver", "gpu_mode", "gpu_containers")


def has_gpu(host: Host) -> bool:
    """Return True if a GPU was seen."""
    with suppress(Unobserved):
        if (smi := host.read(SmiRun).smi) and smi.gpus:
            return True
    with suppress(Unobserved):
        return host.system.environment == "jetson" or bool(host.read(PciBus).gpus)
    return False


def has_no_gpu_or_driver(host: Host) -> bool:
    """Return True only if the data collected from the host shows that it has no NVIDIA GPU and no nvidia-smi.

    nvidia-smi is checked too, because a host whose GPU has failed may show no GPU but still has its driver.
    """
    with suppress(Unobserved):
        is_jetson = host.system.environment == "jetson"
        return not (is_jetson or host.read(PciBus).gpus or host.read(SmiRun).path)
    return False


def is_run_by_operator(desired: Desired, host: Host) -> bool:
    """Return True if the GPU Operator owns the driver.

    If the GPU Operator has no driver on the node, the Operator may be restarting its driver, or may expect debuglab
    to install the driver. debuglab assumes a restart, unless the inventory sets nvidia_driver_managed: true.
    """
    with suppress(Unobserved):
        wants_our_driver = "nvidia_driver_managed" in desired.given and desired.manages("nvidia_driver")
        return host.system.has_gpu_operator and (host.system.has_operators_driver or not wants_our_driver)
    return False


def grants_of(subject: Subject, desired: Desired, host: Host) -> list[str]:
    """Return the evidence, found on the host, that the role in `subject.role` has granted permissions."""
    with suppress(Unobserved):
        return subject.grants[host.family](desired, host) if host.family in subject.grants else []
    return []


def was_changed_by_debuglab(desired: Desired, host: Host) -> bool:
    if any(grants_of(subject, desired, host) for subject in DECLARED):
        return True
    with suppress(Unobserved):
        if host.family == "windows":
            return bool(host.read(Records).texts)
        return any("debuglab" in path for path in host.read(Files).contents)
    return False
