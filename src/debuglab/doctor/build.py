"""One project in one configuration, whichever build system describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from .diagnosis import Diagnosis, Place, listing
from .nvcc import Flags


class Treatment(Enum):
    COMPILED = auto()
    EXCLUDED = auto()
    NOT_CUDA = auto()
    UNKNOWN = auto()


class Origin(NamedTuple):
    """Where a setting comes from, in words that finish a sentence about it, and what to do there."""

    place: Place
    words: str = ""
    remedy: str = ""


@dataclass
class Unit:
    """A source file. `origin` explains its treatment; `origins` its flags, by their names in Flags."""

    source: Path
    treatment: Treatment
    origin: Origin
    flags: Flags = field(default_factory=Flags)
    origins: dict[str, Origin] = field(default_factory=dict)

    @property
    def device_debug(self) -> bool | None:
        if self.treatment is Treatment.COMPILED:
            return self.flags.device_debug or (None if self.flags.unseen else False)
        return None if self.treatment is Treatment.UNKNOWN else False

    @property
    def reason(self) -> str | None:
        """Why `device_debug` is not true."""
        if self.treatment is not Treatment.COMPILED:
            return self.origin.words
        return None if self.device_debug else self.flags.unseen or self.origin_of("device_debug").words

    def origin_of(self, flag: str) -> Origin:
        return self.origins.get(flag, self.origin)


class Toolset(NamedTuple):
    name: str  # v143
    exact: Version | None  # 14.38.33130, where the project asks for one
    place: Place


@dataclass
class Build:
    project: Path
    configuration: str
    configurations: list[str]
    windows: bool
    units: list[Unit] = field(default_factory=list)
    cuda: Version | None = None
    toolset: Toolset | None = None
    debug_runtime: Origin | None = None  # what links it to the debug C runtime's DLLs
    remote: bool = False  # the project itself names another machine to debug on
    output: Path | None = None
    solution: Path | None = None
    chosen_by: Origin | None = None  # what picks this configuration, if not the user
    problems: list[Diagnosis] = field(default_factory=list)  # met while reading it
    notes: list[str] = field(default_factory=list)


class NoSuchConfiguration(UserError):
    pass


def choose_configurations(names: Sequence[str], wanted: str | None, where: Path) -> list[str]:
    """`*` takes all. Otherwise the one that a person would debug: Debug before its kin, x64 before Win32."""
    if wanted == "*":
        return list(names)
    fitting = list(names)
    if wanted:
        asked = "|".join(part.strip() for part in wanted.lower().split("|"))
        fitting = [name for name in names if asked in (name.lower(), name.lower().partition("|")[0])]
        if not fitting:
            known = listing(name or "one with no name" for name in names)
            raise NoSuchConfiguration(f"{where} has no configuration {wanted}; it has {known}")

    def rank(name: str) -> tuple[bool, ...]:
        configuration, __, platform = name.lower().partition("|")
        return configuration != "debug", "debug" not in configuration, platform != "x64"

    return sorted(fitting, key=rank)[:1]
