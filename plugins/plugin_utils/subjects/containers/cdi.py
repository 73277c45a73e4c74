"""The CDI spec, which names the driver's files and each GPU, and so goes stale when either changes."""

from pathlib import PurePosixPath

from ...core.desired import Desired
from ...core.host import Host
from ...core.subject import always
from ...core.version import Version
from ...platform.linux import files
from ...platform.linux.found_files import Files
from ...platform.linux.unit import Unit
from ..gpu_mode import asks_for_mig, mig_devices
from .engines import ROLE, Podman, wanted_engines
from .toolkit import ContainerToolkit, Spec, installed_version

# NVIDIA's own service writes the same file, so that there are never two.
SPEC = "/var/run/cdi/nvidia.yaml"
# From toolkit 1.19 a spec would be of version 0.7, which Podman reads only from 5.1.
_SPEC_WITH_GIDS, _PODMAN_WITH_GIDS, _TOOLKIT_WITH_GIDS = map(Version.parse, ("0.7", "5.1", "1.19"))
SERVICE = Unit(name="debuglab-cdi.service", role=ROLE, wanted=always, is_ours=True)
NVIDIAS_SERVICE = Unit(name="nvidia-cdi-refresh.service", role=ROLE, wanted=lambda _: None)


def _devices(host: Host) -> set[str]:
    """A GPU in MIG mode is offered only as its instances."""
    return {
        uuid or ""
        for gpu in host.gpus
        for uuid in (mig_devices(host, gpu) if gpu.mig.current else [gpu.uuid])
    }


def _old_podman(desired: Desired, host: Host) -> Version | None:
    podman = Version.find(host.read(Podman).version) if "podman" in wanted_engines(desired) else None
    return podman if podman and podman < _PODMAN_WITH_GIDS else None


def _nvidias_spec_serves(desired: Desired, host: Host) -> bool:
    """The spec that is there now may be ours, and so says nothing of the one that NVIDIA's service will write."""
    toolkit = installed_version(host)
    has_gids = (
        not (toolkit and toolkit < _TOOLKIT_WITH_GIDS) and not host.read(ContainerToolkit).refresh_omits_gids
    )
    return not (has_gids and _old_podman(desired, host))


def _fault_of(spec: Spec, desired: Desired, host: Host) -> str | None:
    names, devices = set(spec.names) - {"all"}, _devices(host)
    uuids = {name for name in names if name.startswith(("GPU-", "MIG-"))}
    if spec.damage:
        return f"is damaged: {spec.damage}"
    if spec.driver and Version.parse(spec.driver) != host.smi.driver_version:
        return f"is for driver {spec.driver}"
    if spec.missing:
        return f"names {spec.missing[0]}, which is not there"
    if spec.renumbered:
        return f"has an old device number for {spec.renumbered[0]}"
    if "all" not in spec.names or (uuids != devices if uuids else len(names) != len(devices)):
        return "names other GPUs or MIG instances than the host has"
    if "podman" not in wanted_engines(desired):
        return None
    podman, version = _old_podman(desired, host), Version.find(spec.version)
    if podman and version and version >= _SPEC_WITH_GIDS:
        return f"is of version {spec.version}, which Podman {podman} can't read"
    return None if spec.is_public else "can't be read by ordinary users"


def can_be_judged(host: Host) -> bool:
    """Between a change of driver and its reboot it can't, and the boot renews it."""
    return bool(host.gpus_seen and _devices(host)) and "nvidia-ctk" in host.read(ContainerToolkit).programs


def rivals(host: Host) -> list[str]:
    """Files in the folder that counts that name one device, which an engine then takes from neither."""
    specs = host.read(ContainerToolkit).specs
    last = [spec for spec in specs if PurePosixPath(spec.file).parent == PurePosixPath(specs[-1].file).parent]
    return [a.file for a in last if any(a is not b and set(a.names) & set(b.names) for b in last)]


def in_effect(host: Host) -> Spec | None:
    specs = host.read(ContainerToolkit).specs
    return specs[-1] if specs else None


def fault(desired: Desired, host: Host) -> str | None:
    if not (spec := in_effect(host)):
        return "there is none"
    return f"{spec.file} {found}" if (found := _fault_of(spec, desired, host)) else None


def is_ours_to_renew(host: Host) -> bool:
    """Ours would conflict with another file in its folder, and wins over any in /etc/cdi."""
    folder = PurePosixPath(SPEC).parent
    return all(
        s.file == SPEC for s in host.read(ContainerToolkit).specs if PurePosixPath(s.file).parent == folder
    )


def is_due(desired: Desired, host: Host) -> bool:
    return can_be_judged(host) and is_ours_to_renew(host) and bool(fault(desired, host) or rivals(host))


def kept_by_others(desired: Desired, host: Host) -> str | None:
    """What gives a right spec after a boot without us. Nothing of NVIDIA's waits for our MIG instances."""
    spec = in_effect(host)
    if not (spec and can_be_judged(host)) or is_due(desired, host) or asks_for_mig(desired):
        return None
    if NVIDIAS_SERVICE.after_boot(host) and not NVIDIAS_SERVICE.overruled_by(True, host):
        return NVIDIAS_SERVICE.name if _nvidias_spec_serves(desired, host) else None
    return spec.file if spec.file.startswith("/etc/") else None


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    if not desired.wants(ROLE):
        return SERVICE.own_files(None)
    is_needless = SERVICE.path not in host.read(Files).contents and kept_by_others(desired, host)
    return {} if is_needless or not is_ours_to_renew(host) else SERVICE.enabled_files(host)
