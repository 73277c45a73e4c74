"""Something that Linux reads at boot: how it is read, what is in effect, how it is set and put back.

The kinds are in sysctl.py, modprobe.py and unit.py. Our own file is a means: it is written only where the
host's other files do not already give the wanted value.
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
_NOT_OVERRULED = "debuglab does not overrule it, because the two would undo each other at every run."


@dataclass(frozen=True, kw_only=True, eq=False)
class Setting(ABC, Generic[V]):
    SURVEY_OPTION: ClassVar[str] = ""  # the survey module's list of names, if the kind is read by name
    name: str
    role: str
    wanted: Callable[[Desired], V | None]  # None puts back what was found, as the role's `absent` does

    @abstractmethod
    def now(self, host: Host) -> V | None:
        """The value in effect, or None where there is none to read."""

    @abstractmethod
    def after_boot(self, host: Host, without_ours: bool = False) -> V | None:
        """The value after the next boot, whoever set it."""

    @abstractmethod
    def own_files(self, value: V | None) -> files.Wanted:
        """Our files for a value. For None, each as one that must not be there."""

    @abstractmethod
    def shown(self, value: V) -> str: ...

    def serves(self, value: V | None, wanted: V) -> bool:
        return value == wanted

    def expected(self, wanted: V) -> str:
        return f"{self.name} {self.shown(wanted)}"

    def can_be_set(self, host: Host) -> bool:
        return is_machine(host)

    def overruled_by(self, wanted: V, host: Host) -> str | None:
        """Somebody else's file that wins over ours."""
        return None

    def live_change(self, desired: Desired, host: Host) -> V | None:
        """The value to set at once, for a kind that needs no reboot."""
        return None

    def is_in_effect(self, wanted: V, host: Host) -> bool:
        return self.serves(self.now(host), wanted)

    def boot_would_help(self, wanted: V, host: Host) -> bool:
        return True

    def wanted_by(self, desired: Desired) -> V | None:
        return self.wanted(desired) if desired.wants(self.role) else None

    def wanted_files(self, desired: Desired, host: Host) -> files.Wanted:
        wanted = self.wanted_by(desired)
        ours = self.own_files(wanted)
        is_needless = wanted is not None and self.serves(self.after_boot(host, without_ours=True), wanted)
        return self.own_files(None) if is_needless and files.differing(ours, host) else ours

    def faults(self, desired: Desired, host: Host) -> list[str]:
        return files.faults(self.wanted_files(desired, host), host)

    def findings(self, desired: Desired, host: Host) -> Findings:
        """A check's function."""
        wanted, now = self.wanted_by(desired), self.now(host)
        expected = f"{self.name} as it was found" if wanted is None else self.expected(wanted)
        found = "it has no value now" if now is None else self.shown(now)
        if not self.can_be_set(host):
            if wanted is not None and now is not None:
                remedy = f"Set it on the machine that runs this {host.system.environment}."
                yield ok(expected, found) if self.serves(now, wanted) else blocked(expected, found, remedy)
        elif wanted is not None and (file := self.overruled_by(wanted, host)):
            remedy = f"Change or remove {file}, or stop asking for this setting in the inventory."
            yield blocked(expected, f"{file} overrides our setting", remedy, _NOT_OVERRULED)
        elif self.live_change(desired, host) is not None:
            yield drift(expected, found)
        elif faults := self.faults(desired, host):
            yield drift(expected, faults)
        elif wanted is None:
            return
        elif self.is_in_effect(wanted, host):
            yield ok(expected, self.shown(now if now is not None and self.serves(now, wanted) else wanted))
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
