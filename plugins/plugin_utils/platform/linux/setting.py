"""The base class for settings that Linux reads at boot. A setting can be read, checked, changed and restored.

The subclasses are in sysctl.py, modprobe.py and unit.py. debuglab writes its own configuration file only if the
host's other files do not already set the wanted value.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from ...core.check import Findings, blocked, drift, ok, pending, unknown
from ...core.desired import Desired
from ...core.host import Host
from . import files
from .systems import is_machine

V = TypeVar("V")
_NOT_OVERRULED = (
    "debuglab does not override another tool's configuration file, because debuglab and the tool that manages the file "
    "would undo each other's changes at every run."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Setting(ABC, Generic[V]):
    # The survey module's option that lists the names of the settings to read. Empty if the survey needs no names.
    SURVEY_OPTION: ClassVar[str] = ""
    name: str
    role: str
    # Returns the wanted value. None restores the original value, as the role's state `absent` does.
    wanted: Callable[[Desired], V | None]

    @abstractmethod
    def now(self, host: Host) -> V | None:
        """Return the value that is in effect now, or None if the host has no value to read."""

    @abstractmethod
    def after_boot(self, host: Host, without_own_files: bool = False) -> V | None:
        """Return the value that will be in effect after the next boot, no matter which file sets it.

        With `without_own_files`, ignore debuglab's own files.
        """

    @abstractmethod
    def own_files(self, value: V | None) -> files.Wanted:
        """Return the files that debuglab writes to set this value. For None, mark each of the files for removal."""

    @abstractmethod
    def shown(self, value: V) -> str: ...

    def satisfies(self, value: V | None, wanted: V) -> bool:
        return value == wanted

    def expected(self, wanted: V) -> str:
        return f"{self.name} {self.shown(wanted)}"

    def can_be_set(self, host: Host) -> bool:
        return is_machine(host)

    def overruled_by(self, wanted: V, host: Host) -> str | None:
        """Return the path of a file, not written by debuglab, that overrides debuglab's setting.

        Return None if no file overrides the setting.
        """
        return None

    def live_change(self, desired: Desired, host: Host) -> V | None:
        """Return the value to apply immediately, or None if no change is needed or the change needs a reboot."""
        return None

    def is_in_effect(self, wanted: V, host: Host) -> bool:
        return self.satisfies(self.now(host), wanted)

    def boot_would_help(self, wanted: V, host: Host) -> bool:
        return True

    def wanted_by(self, desired: Desired) -> V | None:
        return self.wanted(desired) if desired.wants(self.role) else None

    def wanted_files(self, desired: Desired, host: Host) -> files.Wanted:
        wanted = self.wanted_by(desired)
        own_files = self.own_files(wanted)
        is_already_set = wanted is not None and self.satisfies(
            self.after_boot(host, without_own_files=True), wanted
        )
        return self.own_files(None) if is_already_set and files.differing(own_files, host) else own_files

    def faults(self, desired: Desired, host: Host) -> list[str]:
        return files.faults(self.wanted_files(desired, host), host)

    def findings(self, desired: Desired, host: Host) -> Findings:
        """Yield the findings for this setting. Pass this method to `check` to register it as a check."""
        wanted, now = self.wanted_by(desired), self.now(host)
        expected = f"{self.name} as before debuglab's change" if wanted is None else self.expected(wanted)
        found = "it has no value now" if now is None else self.shown(now)
        if not self.can_be_set(host):
            if wanted is not None and now is not None:
                remedy = f"Change this setting on the machine that runs this {host.system.environment}."
                yield ok(expected, found) if self.satisfies(now, wanted) else blocked(expected, found, remedy)
        elif wanted is not None and (file := self.overruled_by(wanted, host)):
            remedy = f"Change or remove {file}, or remove this setting from the inventory."
            yield blocked(expected, f"{file} overrides our setting", remedy, _NOT_OVERRULED)
        elif self.live_change(desired, host) is not None:
            yield drift(expected, found)
        elif faults := self.faults(desired, host):
            yield drift(expected, faults)
        elif wanted is None:
            return
        elif self.is_in_effect(wanted, host):
            yield ok(expected, self.shown(now if now is not None and self.satisfies(now, wanted) else wanted))
        elif now is None:
            yield unknown(expected, "the driver is not loaded", "Fix the driver first.")
        elif self.boot_would_help(wanted, host):
            yield pending(expected, f"{found} until the next reboot")
        else:
            remedy = "Rebuild the initramfs, and reboot."
            yield blocked(expected, f"{found}, although it was set before the last boot", remedy)


def wanted_files(settings: Iterable[Setting[Any]], desired: Desired, host: Host) -> files.Wanted:
    settable = (setting for setting in settings if setting.can_be_set(host))
    return {path: text for setting in settable for path, text in setting.wanted_files(desired, host).items()}


def survey_arguments(settings: Iterable[Setting[Any]]) -> dict[str, list[str]]:
    arguments: dict[str, list[str]] = {}
    for setting in settings:
        if setting.SURVEY_OPTION:
            arguments.setdefault(setting.SURVEY_OPTION, []).append(setting.name)
    return arguments
