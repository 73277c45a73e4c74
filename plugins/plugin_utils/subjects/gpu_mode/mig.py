"""Read a GPU's MIG instances and the MIG profiles that the GPU supports."""

from dataclasses import dataclass
from typing import ClassVar

from ....module_utils import gpu_modes
from ....module_utils.gpu_modes import Profile
from ...core.host import Host, Unobserved
from ...core.smi import Gpu, Mode
from ...core.tables import load_table


@dataclass(frozen=True)
class Instances:
    PROBE: ClassVar[str] = "mig"
    listing: str = ""
    instances: str = ""


@dataclass(frozen=True)
class Offers:
    PROBE: ClassVar[str] = "mig_offers"
    profiles: str
    placements: str
    manager_runs: bool = False  # whether the MIG manager of NVIDIA's GPU Operator runs on the host


def mig_devices(host: Host, gpu: Gpu) -> dict[str, str]:
    """Return the profile name of each MIG instance of the GPU, by the instance's UUID."""
    if not gpu.mig_devices:
        return {}
    if devices := gpu_modes.mig_devices(host.read(Instances).listing).get(gpu.uuid or ""):
        return devices
    raise Unobserved(f"the MIG instances of {gpu.label} could not be listed")


def layout(host: Host, gpu: Gpu) -> Mode[gpu_modes.Mode]:
    now: gpu_modes.Mode | None = gpu.mig.current
    if mig_devices(host, gpu):
        found = host.read(Instances)
        now = gpu_modes.found_layout(gpu.identity, found.listing, found.instances)
    return Mode(now, now if gpu.mig.pending == gpu.mig.current else gpu.mig.pending)


def manager_runs(host: Host) -> bool:
    return Offers.PROBE in host.survey and host.read(Offers).manager_runs


def offered(host: Host, gpu: Gpu) -> dict[str, Profile]:
    """Return the MIG profiles that the GPU supports, from nvidia-smi or else from mig_profiles.toml.

    The result is empty if neither nvidia-smi nor mig_profiles.toml has MIG profiles for the GPU.
    """
    reported = host.read(Offers) if Offers.PROBE in host.survey else Offers("", "")
    known = (
        row["profiles"] for row in load_table("mig_profiles")["cards"] if gpu.identity.matches(row["name"])
    )
    return gpu_modes.offered_profiles(gpu.index, reported.profiles, reported.placements) or {
        name: Profile(*numbers) for name, numbers in next(known, {}).items()
    }
