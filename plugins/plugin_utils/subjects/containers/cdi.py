"""Keep the Container Device Interface (CDI) spec up to date.

The spec lists the driver's files and each GPU, so it must be generated again when the driver or a GPU changes.
"""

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

# NVIDIA's own service writes to the same path, so the two services never create two conflicting specs.
SPEC = "/var/run/cdi/nvidia.yaml"
# Container toolkit 1.19 and later writes specs of version 0.7, which only Podman 5.1 and later can read.
_SPEC_WITH_GIDS, _PODMAN_WITH_GIDS, _TOOLKIT_WITH_GIDS = map(Version.parse, ("0.7", "5.1", "1.19"))
SERVICE = Unit(name="debuglab-cdi.service", role=ROLE, wanted=always, is_ours=True)
NVIDIAS_SERVICE = Unit(name="nvidia-cdi-refresh.service", role=ROLE, wanted=lambda _: None)


def _devices(host: Host) -> set[str]:
    """Return the UUIDs that the CDI spec must list. A GPU in MIG mode is listed only through its instances."""
    return {
        uuid or ""
        for gpu in host.gpus
        for uuid in (mig_devices(host, gpu) if gpu.mig.current else [gpu.uuid])
    }


def _old_podman(desired: Desired, host: Host) -> Version | None:
    podman = Version.find(host.read(Podman).version) if "podman" in wanted_engines(desired) else None
    return podman if podman and podman < _PODMAN_WITH_GIDS else None


def _nvidias_spec_is_readable(desired: Desired, host: Host) -> bool:
    """Return True if the wanted container engines can read the spec that NVIDIA's service will write at boot.

    The CDI spec that is on the host now is not examined, because debuglab may have written it, not NVIDIA's service.
    """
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


def can_be_checked(host: Host) -> bool:
    """Return True if the CDI spec can be compared with the host's GPUs now.

    After a driver change, the CDI spec can't be compared with the GPUs until the host reboots. A new CDI spec is
    generated during that reboot.
    """
    return bool(host.gpus_seen and _devices(host)) and "nvidia-ctk" in host.read(ContainerToolkit).programs


def conflicting_specs(host: Host) -> list[str]:
    """Return the spec files in the highest-priority CDI folder that define the same device.

    A container engine ignores a device that two files in one folder define.
    """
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


def may_write_spec(host: Host) -> bool:
    """Return True if /var/run/cdi has no NVIDIA spec other than the file that debuglab writes.

    debuglab's CDI spec would conflict with another NVIDIA spec in /var/run/cdi. A spec in /etc/cdi has a lower
    priority.
    """
    folder = PurePosixPath(SPEC).parent
    return all(
        s.file == SPEC for s in host.read(ContainerToolkit).specs if PurePosixPath(s.file).parent == folder
    )


def needs_new_spec(desired: Desired, host: Host) -> bool:
    return (
        can_be_checked(host)
        and may_write_spec(host)
        and bool(fault(desired, host) or conflicting_specs(host))
    )


def other_spec_source(desired: Desired, host: Host) -> str | None:
    """Return the service or file that provides a correct CDI spec after a boot without debuglab's service.

    Return None if debuglab manages MIG, because NVIDIA's service does not wait until the MIG instances exist.
    """
    spec = in_effect(host)
    if not (spec and can_be_checked(host)) or needs_new_spec(desired, host) or asks_for_mig(desired):
        return None
    if NVIDIAS_SERVICE.after_boot(host) and not NVIDIAS_SERVICE.overruled_by(True, host):
        return NVIDIAS_SERVICE.name if _nvidias_spec_is_readable(desired, host) else None
    return spec.file if spec.file.startswith("/etc/") else None


def boot_files(desired: Desired, host: Host) -> files.Wanted:
    if not desired.wants(ROLE):
        return SERVICE.own_files(None)
    is_needless = SERVICE.path not in host.read(Files).contents and other_spec_source(desired, host)
    return {} if is_needless or not may_write_spec(host) else SERVICE.enabled_files(host)
