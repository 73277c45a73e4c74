"""A host as the survey (the read-only collection of the host's facts) saw it.

The raw result of each probe (one part of the host's collected data) is parsed when it is first read.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

from ...module_utils.shapes import ShapeError, load
from .errors import UserError
from .process import Process
from .smi import Gpu, Smi, parse_smi
from .version import Version

_BOOT_TIME_TOLERANCE = 30 * 10**7  # in ticks of 100 ns; two boots are always more than 30 s apart


class Unobserved(Exception):
    """debuglab did not collect from the host the data that a check needs.

    The check reports `unknown` with this message.
    """


class NoDriver(Unobserved):
    """The host has a GPU, but nvidia-smi is not installed."""


class Section(Protocol):
    """A dataclass that holds the parsed result of one probe (one part of the survey).

    If the class has a class method `parse(raw)`, that method builds the instance. Without a `parse` method, each field
    is loaded from the key of the same name in the probe's result.
    """

    PROBE: ClassVar[str]


S = TypeVar("S", bound=Section)

# This decorator caches a pure function that many checks call for the same host. Callers must not modify the result.
cached_per_host = lru_cache(maxsize=16)


@dataclass(frozen=True)
class System:
    PROBE: ClassVar[str] = "system"
    hostname: str
    distribution: str  # ID in os-release
    like: tuple[str, ...]
    version: Version | None
    machine: str
    kernel: str
    glibc: Version | None
    environment: str  # machine, container, wsl or jetson
    boot_id: str
    user: str
    privileged: bool
    codename: str
    # The boot time on Windows, in ticks of 100 ns. If Windows has no boot counter, this is also the boot_id.
    boot_time: str
    has_gpu_operator: bool  # whether NVIDIA's GPU Operator manages this node
    has_operators_driver: bool  # whether the GPU Operator has installed a driver
    machine_id: str

    def is_boot(self, boot_id: str) -> bool:
        """Return True if a boot id that was saved earlier belongs to the current boot.

        Boot times are compared with a tolerance, because setting the clock changes the reported boot time.
        """
        if boot_id.isdecimal() and self.boot_time.isdecimal():
            return abs(int(boot_id) - int(self.boot_time)) < _BOOT_TIME_TOLERANCE
        return boot_id == self.boot_id

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            hostname=raw["hostname"],
            distribution=raw["distribution"],
            like=tuple(raw.get("like", ())),
            version=Version.find(raw["version"]),
            machine=raw["machine"],
            kernel=raw["kernel"],
            glibc=Version.find(raw.get("glibc", "")),
            environment=raw.get("environment", "machine"),
            boot_id=f"boot {raw['boot_count']}" if raw.get("boot_count") else raw["boot_id"],
            user=raw["user"],
            privileged=raw["privileged"],
            codename=raw.get("codename", ""),
            boot_time=raw["boot_id"],
            has_gpu_operator=raw.get("has_gpu_operator", False),
            has_operators_driver=raw.get("has_operators_driver", False),
            machine_id=raw.get("machine_id", ""),
        )


@dataclass(frozen=True)
class PciDevice:
    bus_id: str
    device_id: int
    pci_class: int
    driver: str | None

    @property
    def is_gpu(self) -> bool:
        return self.pci_class >> 16 == 0x03


@dataclass(frozen=True)
class PciBus:
    """The NVIDIA devices on the host's PCI bus."""

    PROBE: ClassVar[str] = "pci"
    devices: tuple[PciDevice, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            tuple(
                PciDevice(row["bus_id"], int(row["device"], 16), int(row["class"], 16), row.get("driver"))
                for row in raw
            )
        )

    @property
    def gpus(self) -> tuple[PciDevice, ...]:
        return tuple(device for device in self.devices if device.is_gpu)


@dataclass(frozen=True)
class SmiRun:
    """The result of running nvidia-smi on the host."""

    PROBE: ClassVar[str] = "nvidia_smi"
    path: str | None
    rc: int | None  # None although `path` is set means that nvidia-smi timed out
    output: str
    timeout: float
    smi: Smi | None
    processes: Mapping[int, Process]  # details of the processes that nvidia-smi lists, by pid
    # The processes that have a GPU device open, or None if the survey could not see them.
    holders: tuple[Process, ...] | None

    @classmethod
    def parse(cls, raw: Any) -> Self:
        output, smi = raw.get("output", ""), None
        # If a GPU has a damaged infoROM, nvidia-smi prints complete output but exits with a non-zero code.
        if raw.get("rc") is not None and "<nvidia_smi_log" in output:
            try:
                smi = parse_smi(output)
            except UserError as error:
                output = str(error)
        holders = raw.get("holders")
        return cls(
            raw["path"],
            raw.get("rc"),
            output,
            raw.get("timeout", 0),
            smi,
            {process.pid: process for process in load(list[Process], raw.get("processes", []))},
            None if holders is None else tuple(load(list[Process], holders)),
        )


@dataclass(frozen=True)
class Logins:
    """The users who are logged in to the host, not counting debuglab's own connection."""

    PROBE: ClassVar[str] = "logins"
    users: tuple[str, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(tuple(sorted(set(raw))))


class Host:
    def __init__(self, survey: Mapping[str, Any], time: datetime | None = None) -> None:
        self.survey = survey
        # The time of the survey, by the controller's clock.
        self.time = time or datetime.now(UTC).replace(microsecond=0)
        self.family: str = survey["family"]
        self._sections: dict[type, Section] = {}

    def read(self, section: type[S]) -> S:
        if (parsed := self._sections.get(section)) is None:
            raw = self.survey.get(section.PROBE)
            if raw is None:
                raise Unobserved(f"the survey has no {section.PROBE} probe")
            if isinstance(raw, Mapping) and raw.keys() == {"error"}:
                raise Unobserved(f"the {section.PROBE} probe failed: {raw['error']}")
            try:
                parse = getattr(section, "parse", partial(load, section))
                parsed = self._sections[section] = parse(raw)
            except ShapeError as error:
                raise Unobserved(f"the {section.PROBE} probe's answer is damaged: {error}") from error
            except KeyError as error:
                raise Unobserved(f"the {section.PROBE} probe's answer lacks {error}") from error
            except (AttributeError, IndexError, TypeError, ValueError) as error:
                raise Unobserved(f"the {section.PROBE} probe's answer is damaged") from error
        return cast(S, parsed)

    @property
    def system(self) -> System:
        return self.read(System)

    @property
    def smi(self) -> Smi:
        """Return the parsed output of nvidia-smi. The result is empty if the host has no GPU and no nvidia-smi."""
        run = self.read(SmiRun)
        if run.smi:
            return run.smi
        if run.path is None and self.system.environment != "jetson" and not self.read(PciBus).gpus:
            return Smi(None, None, ())
        raise Unobserved("nvidia-smi gave no answer") if run.path else NoDriver("nvidia-smi is not installed")

    @property
    def gpus(self) -> tuple[Gpu, ...]:
        return self.smi.gpus

    @property
    def gpus_seen(self) -> tuple[Gpu, ...]:
        """Return the host's GPUs, or an empty tuple if nvidia-smi gave no answer."""
        try:
            return self.gpus
        except Unobserved:
            return ()
