"""The types that describe one project in one configuration, for every build system."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version

from .diagnosis import Diagnosis, Place, join_names
from .nvcc import Flags


class Treatment(Enum):
    COMPILED = auto()
    EXCLUDED = auto()
    NOT_CUDA = auto()
    UNKNOWN = auto()


class Origin(NamedTuple):
    """The file and line that decide a setting, a description of the setting, and how to change it."""

    place: Place
    words: str = ""
    remedy: str = ""


@dataclass
class Unit:
    """A source file in a build.

    `origin` is the setting that decides whether the file is compiled, and `origins` holds the setting that decides
    each field of `flags`.
    """

    source: Path
    treatment: Treatment
    origin: Origin
    flags: Flags = field(default_factory=Flags)
    origins: dict[str, Origin] = field(default_factory=dict)

    @property
    def device_debug(self) -> bool | None:
        if self.treatment is Treatment.COMPILED:
            return self.flags.device_debug or (None if self.flags.unknown_reason else False)
        return None if self.treatment is Treatment.UNKNOWN else False

    @property
    def reason(self) -> str | None:
        """Return the reason why `device_debug` is not true."""
        if self.treatment is not Treatment.COMPILED:
            return self.origin.words
        return (
            None if self.device_debug else self.flags.unknown_reason or self.origin_of("device_debug").words
        )

    def origin_of(self, flag: str) -> Origin:
        return self.origins.get(flag, self.origin)


class Toolset(NamedTuple):
    name: str  # v143
    exact: Version | None  # Set if the project asks for an exact version, such as 14.38.33130.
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
    # The setting that links the program to the debug DLLs of the C runtime.
    debug_runtime: Origin | None = None
    remote: bool = False  # True if the project is set to debug on another machine.
    output: Path | None = None
    solution: Path | None = None
    # The setting that selects this configuration, if the user did not select it.
    chosen_by: Origin | None = None
    # The problems that were found while the project was read.
    problems: list[Diagnosis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class NoSuchConfiguration(UserError):
    pass


def choose_configurations(names: Sequence[str], wanted: str | None, where: Path) -> list[str]:
    """Return the build configuration named `wanted`, or all configurations for `*`.

    If several configurations fit, prefer the name Debug, and then the platform x64.
    """
    if wanted == "*":
        return list(names)
    fitting = list(names)
    if wanted:
        asked = "|".join(part.strip() for part in wanted.lower().split("|"))
        fitting = [name for name in names if asked in (name.lower(), name.lower().partition("|")[0])]
        if not fitting:
            known = join_names(name or "one with no name" for name in names)
            raise NoSuchConfiguration(f"{where} has no configuration {wanted}; it has {known}")

    def rank(name: str) -> tuple[bool, ...]:
        configuration, __, platform = name.lower().partition("|")
        return configuration != "debug", "debug" not in configuration, platform != "x64"

    return sorted(fitting, key=rank)[:1]
