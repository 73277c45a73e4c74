"""A systemd unit that starts at boot."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ....module_utils.shapes import load
from ....module_utils.unit_text import without_orderings
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.specs import role_file
from . import files
from .found_files import Files, Symlink
from .setting import Setting


@dataclass(frozen=True)
class UnitState:
    enabled: str  # as `systemctl is-enabled` says it
    active: bool | None  # None where systemd does not run
    exists: bool = False
    has_command: bool = False
    options: Sequence[str] = ()  # of its command; only those that unit_text.py looks for
    disabled_by: Sequence[str] = ()  # the drop-ins that take its commands away, or make its start conditional


@dataclass(frozen=True)
class Units:
    PROBE: ClassVar[str] = "units"
    states: Mapping[str, UnitState]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(load(dict[str, UnitState], raw))


@dataclass(frozen=True)
class Ordering:
    cycle: Sequence[str] = ()  # the one that the unit is in now
    left_out: Sequence[str] = ()  # the units that it can't be ordered against on this host
    remaining_cycle: Sequence[str] = ()  # the one that it would be in even so


@dataclass(frozen=True)
class Orderings:
    PROBE: ClassVar[str] = "unit_order"
    units: Mapping[str, Ordering]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(load(dict[str, Ordering], raw))


@dataclass(frozen=True, kw_only=True, eq=False)
class Unit(Setting[bool]):
    SURVEY_OPTION = "units"
    is_ours: bool = False  # its text is in roles/ROLE/files/. Otherwise a package installs the unit.
    wanted_by_units: tuple[str, ...] = ("multi-user.target",)

    @property
    def text(self) -> str | None:
        return role_file(self.role, self.name) if self.is_ours else None

    @property
    def path(self) -> str:
        return f"{files.UNITS if self.text else '/usr/lib/systemd/system'}/{self.name}"

    def state(self, host: Host) -> UnitState | None:
        """None where the survey did not see the units, as on a host without systemctl."""
        with suppress(Unobserved):
            return host.read(Units).states.get(self.name)
        return None

    def now(self, host: Host) -> bool | None:
        state = self.state(host)
        return state.active if state else None

    def after_boot(self, host: Host, without_ours: bool = False) -> bool:
        """A package's unit may be enabled by any link; one of our own is nothing without our files."""
        if self.text:
            return not (without_ours or files.differing(self.enabled_files(host), host))
        state = self.state(host)
        is_linked = self.own_files(True).keys() <= host.read(Files).contents.keys()
        return is_linked or bool(state and state.enabled == "enabled")

    def overruled_by(self, wanted: bool, host: Host) -> str | None:
        """A mask, or a drop-in that takes away the commands of a unit of ours or makes its start conditional."""
        state = self.state(host)
        if state and state.enabled.startswith("masked"):
            return f"{'/run/systemd/system' if 'runtime' in state.enabled else files.UNITS}/{self.name}"
        return next(iter(state.disabled_by), None) if state and self.text else None

    def own_files(self, value: bool | None) -> files.Wanted:
        """The links are those of `systemctl enable`, which can't be used in check mode for a unit that is to come."""
        unit = {self.path: files.HEADER + self.text} if self.text else {}
        links = {
            f"{files.UNITS}/{other}.wants/{self.name}": Symlink(self.path) for other in self.wanted_by_units
        }
        return {**unit, **links} if value else dict.fromkeys([*unit, *links])

    def trial(self, desired: Desired) -> dict[str, list[dict[str, Any]]]:
        """The survey's arguments for trying a unit of ours against the host's."""
        unit = {
            "name": self.name,
            "text": self.own_files(True)[self.path],
            "wanted_by": [*self.wanted_by_units],
        }
        return {"own_units": [unit] if self.wanted_by(desired) else []}

    def ordering(self, host: Host) -> Ordering:
        """No cycle is known where the survey left this probe out."""
        tried = host.read(Orderings).units if Orderings.PROBE in host.survey else {}
        return tried.get(self.name, Ordering())

    def enabled_files(self, host: Host) -> files.Wanted:
        """Our files for this host: the unit has no ordering that would close a cycle there."""
        if not self.text:
            return self.own_files(True)
        order = self.ordering(host)
        return {
            **self.own_files(True),
            self.path: files.HEADER + without_orderings(self.text, order.left_out),
        }

    def wanted_files(self, desired: Desired, host: Host) -> files.Wanted:
        if not self.wanted_by(desired):
            return self.own_files(None)
        return {} if self.after_boot(host) else self.enabled_files(host)

    def shown(self, value: bool) -> str:
        return "enabled" if value else "disabled"

    def is_in_effect(self, wanted: bool, host: Host) -> bool:
        """What the unit does is judged by the checks of its subject, so it need not have run in this boot."""
        return self.after_boot(host)
