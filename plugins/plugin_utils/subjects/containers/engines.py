"""Find out whether Docker, containerd and Podman can give a container access to the GPUs."""

from dataclasses import dataclass
from typing import ClassVar

from ....module_utils.containers.engines import DEBUG_FLAGS
from ....module_utils.records import CONTAINERS
from ...core.desired import Desired
from ...core.host import Host
from ...core.version import Version
from ...platform.linux import records
from ...platform.linux.unit import Unit

ROLE = "gpu_containers"
# The engines that need NVIDIA's runtime. Podman does not, because it reads the CDI spec.
WITH_RUNTIME = ("docker", "containerd")
DOCKER_SERVICE = Unit(name="docker.service", role=ROLE, wanted=lambda _: None)
_FIRST_PODMAN_WITH_CDI = Version.parse("4.1")


@dataclass(frozen=True)
class Engine:
    PROBE: ClassVar[str]
    installed: bool
    fault: str = ""  # why debuglab can't change the engine's configuration
    configured: bool = False
    lacks_program: bool = False
    # whether the running daemon has loaded the nvidia runtime; None if no daemon answers
    loaded: bool | None = None
    may_restart: bool = True
    version: str = ""


class Docker(Engine):
    PROBE = "docker"


class Containerd(Engine):
    PROBE = "containerd"


class Podman(Engine):
    PROBE = "podman"


ENGINES = {kind.PROBE: kind for kind in (Docker, Containerd, Podman)}


def wanted_engines(desired: Desired) -> list[str]:
    return list(desired["gpu_containers_runtimes"]) if desired.wants(ROLE) else []


def proof_container(desired: Desired) -> dict[str, str] | None:
    """Return the container engine and the image in which to test the debugger, or None if either is not set."""
    engine = next((name for name in wanted_engines(desired) if name in DEBUG_FLAGS), None)
    image = desired["gpu_containers_proof_image"]
    return {"engine": engine, "image": image} if engine and image else None


def _docker_flags(host: Host) -> list[str]:
    state = DOCKER_SERVICE.state(host)
    return [option for option in state.options if option.startswith(("--add", "--config"))] if state else []


def is_configured(name: str, host: Host) -> bool:
    engine = host.read(ENGINES[name])
    if name != "docker":
        return engine.configured
    if "--config-file" in _docker_flags(host):
        return bool(engine.loaded)
    return engine.configured or "--add-runtime=nvidia" in _docker_flags(host)


def unsupported_reason(name: str, host: Host) -> str | None:
    """Return the reason why debuglab can't set up GPU access in this container engine, or None."""
    engine = host.read(ENGINES[name])
    if not engine.installed:
        return "it is not installed"
    if name == "podman":
        version = Version.find(engine.version)
        is_old = version and version < _FIRST_PODMAN_WITH_CDI
        return f"it is {version}, and reads CDI specs only from {_FIRST_PODMAN_WITH_CDI}" if is_old else None
    flags = _docker_flags(host) if name == "docker" else []
    # dockerd refuses to start if a setting is both on its command line and in daemon.json.
    if flags and not is_configured(name, host):
        return f"its unit has {flags[0].partition('=')[0]}, so daemon.json is not the place for the runtime"
    return engine.fault or None


def configured_by_debuglab(host: Host) -> list[str]:
    record = records.read(host, CONTAINERS) or {}
    return [name for name in WITH_RUNTIME if name in record]


def to_add(desired: Desired, host: Host) -> list[str]:
    return [
        name
        for name in wanted_engines(desired)
        if name in WITH_RUNTIME
        and not unsupported_reason(name, host)
        and (not is_configured(name, host) or host.read(ENGINES[name]).loaded is False)
    ]


def to_remove(desired: Desired, host: Host) -> list[str]:
    return [name for name in configured_by_debuglab(host) if name not in wanted_engines(desired)]
