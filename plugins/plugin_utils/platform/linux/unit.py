"""A setting that enables a systemd unit, so that the unit starts at boot."""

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
    enabled: str  # the output of `systemctl is-enabled`
    active: bool | None  # None if systemd is not running
    exists: bool = False
    has_command: bool = False
    options: Sequence[str] = ()  # the options of the unit's command that unit_text.py looks for
    # The drop-in files that remove the unit's commands or add a condition to its start.
    disabled_by: Sequence[str] = ()


@dataclass(frozen=True)
class Units:
    PROBE: ClassVar[str] = "units"
    states: Mapping[str, UnitState]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(load(dict[str, UnitState], raw))


@dataclass(frozen=True)
class Ordering:
    cycle: Sequence[str] = ()  # the ordering cycle that the unit is in now
    # The units that debuglab omits from the unit's After= and Before=, because they would create a cycle on this
    # host.
    left_out: Sequence[str] = ()
    remaining_cycle: Sequence[str] = ()  # the cycle that remains even without the `left_out` units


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
    # True if debuglab provides the unit file, in roles/ROLE/files/. False if a package installs the unit.
    is_ours: bool = False
    wanted_by_units: tuple[str, ...] = ("multi-user.target",)

    @property
    def text(self) -> str | None:
        return role_file(self.role, self.name) if self.is_ours else None

    @property
    def path(self) -> str:
        return f"{files.UNITS if self.text else '/usr/lib/systemd/system'}/{self.name}"

    def state(self, host: Host) -> UnitState | None:
        """Return the unit's state, or None if debuglab could not read units, as on a host without systemctl."""
        with suppress(Unobserved):
            return host.read(Units).states.get(self.name)
        return None

    def now(self, host: Host) -> bool | None:
        state = self.state(host)
        return state.active if state else None

    def after_boot(self, host: Host, without_own_files: bool = False) -> bool:
        """Return True if the unit will start at the next boot.

        A unit that a package installed counts as enabled no matter who created the symlink that enables it. A unit that
        debuglab provides counts as enabled only if all of debuglab's files for it are correct.
        """
        if self.text:
            return not (without_own_files or files.differing(self.enabled_files(host), host))
        state = self.state(host)
        is_linked = self.own_files(True).keys() <= host.read(Files).contents.keys()
        return is_linked or bool(state and state.enabled == "enabled")

    def overruled_by(self, wanted: bool, host: Host) -> str | None:
        """Return the path of the file that stops the unit from starting, or None.

        For a masked unit, return the symlink that `systemctl mask` created. A unit that debuglab provides can also be
        stopped by a drop-in file that removes the unit's commands or adds a start condition.
        """
        state = self.state(host)
        if state and state.enabled.startswith("masked"):
            return f"{'/run/systemd/system' if 'runtime' in state.enabled else files.UNITS}/{self.name}"
        return next(iter(state.disabled_by), None) if state and self.text else None

    def own_files(self, value: bool | None) -> files.Wanted:
        """Return debuglab's unit file, if it has one, and the symlinks that `systemctl enable` would create.

        debuglab creates the symlinks itself, because in check mode `systemctl enable` cannot be used for a unit that
        does not exist yet.
        """
        unit = {self.path: files.HEADER + self.text} if self.text else {}
        links = {
            f"{files.UNITS}/{other}.wants/{self.name}": Symlink(self.path) for other in self.wanted_by_units
        }
        return {**unit, **links} if value else dict.fromkeys([*unit, *links])

    def cycle_test_arguments(self, desired: Desired) -> dict[str, list[dict[str, Any]]]:
        """Return the `survey` module's arguments that test whether this unit would form an ordering cycle."""
        unit = {
            "name": self.name,
            "text": self.own_files(True)[self.path],
            "wanted_by": [*self.wanted_by_units],
        }
        return {"own_units": [unit] if self.wanted_by(desired) else []}

    def ordering(self, host: Host) -> Ordering:
        """Return the ordering cycles that debuglab found on the host for this unit.

        The result is empty if debuglab did not check the order of units.
        """
        tried = host.read(Orderings).units if Orderings.PROBE in host.survey else {}
        return tried.get(self.name, Ordering())

    def enabled_files(self, host: Host) -> files.Wanted:
        """Return the files that enable the unit on this host.

        The unit file omits any After= or Before= entry that would cause an ordering cycle.
        """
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
        """Return True if the unit is enabled, even if it has not run since the last boot.

        This method does not test whether the unit's commands had their effect, because separate checks test that.
        """
        return self.after_boot(host)
