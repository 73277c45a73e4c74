"""A limit of the kernel's, such as kernel.yama.ptrace_scope. A lower value allows more."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from posixpath import basename
from typing import Any, ClassVar, Self

from ...core.check import Findings, ok
from ...core.desired import Desired
from ...core.host import Host, Unobserved
from . import files, records
from .setting import Setting


@dataclass(frozen=True)
class KernelSetting:
    live: int | None  # None if this kernel has no such setting
    assigned: tuple[tuple[str, int], ...]  # by which file and to what, in the order of a boot
    at_least: int | None = None  # what the kernel starts with, where that is known


@dataclass(frozen=True)
class KernelSettings:
    PROBE: ClassVar[str] = "sysctl"
    settings: Mapping[str, KernelSetting]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            {
                name: KernelSetting(
                    int(row["live"]) if row["live"] else None,
                    tuple((entry["file"], int(entry["value"])) for entry in row["assigned"]),
                    row.get("at_least"),
                )
                for name, row in raw.items()
            }
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Sysctl(Setting[int]):
    """`wanted` is the highest value that serves. A lower one is never raised."""

    SURVEY_OPTION = "sysctls"
    file: str  # named 90-*-debuglab.conf, to be read before the 99- files in which hosts are hardened
    locked_at: int | None = None  # a value that can't be lowered until the next boot

    def _read(self, host: Host) -> KernelSetting:
        if found := host.read(KernelSettings).settings.get(self.name):
            return found
        raise Unobserved(f"the survey did not read {self.name}")

    def _recorded(self, host: Host) -> int | None:
        return records.record_of(self.role, host).get(self.name)

    def original(self, host: Host) -> int | None:
        """The value that was in effect before our first change."""
        recorded, found = self._recorded(host), self._read(host)
        theirs = [value for file, value in found.assigned if file != self.file]
        # With our file and no record, the record was lost. The host's own files say what it would have.
        if recorded is None and theirs and len(theirs) < len(found.assigned):
            return theirs[-1]
        return found.live if recorded is None else recorded

    def now(self, host: Host) -> int | None:
        return self._read(host).live

    def after_boot(self, host: Host, without_ours: bool = False) -> int | None:
        assigned = [
            value for file, value in self._read(host).assigned if not (without_ours and file == self.file)
        ]
        known = [value for value in (self.original(host), self._read(host).at_least) if value is not None]
        return assigned[-1] if assigned else max(known, default=None)

    def own_files(self, value: int | None) -> files.Wanted:
        return {self.file: None if value is None else f"{files.HEADER}{self.name} = {value}\n"}

    def shown(self, value: int) -> str:
        return str(value)

    def expected(self, wanted: int) -> str:
        return f"{self.name} at most {wanted}"

    def serves(self, value: int | None, wanted: int) -> bool:
        return value is not None and value <= wanted

    def can_be_set(self, host: Host) -> bool:
        return host.system.environment != "container"

    def overruled_by(self, wanted: int, host: Host) -> str | None:
        for file, value in self._read(host).assigned[-1:]:
            if value > wanted and basename(file) > basename(self.file):
                return file
        return None

    def _is_out_of_reach(self, desired: Desired, host: Host) -> bool:
        wanted = self.wanted_by(desired)
        return self.now(host) is None or (wanted is not None and bool(self.overruled_by(wanted, host)))

    def wanted_files(self, desired: Desired, host: Host) -> files.Wanted:
        return (
            self.own_files(None)
            if self._is_out_of_reach(desired, host)
            else super().wanted_files(desired, host)
        )

    def live_change(self, desired: Desired, host: Host) -> int | None:
        wanted, now, original = self.wanted_by(desired), self.now(host), self.original(host)
        if original is None or now == self.locked_at or self._is_out_of_reach(desired, host):
            return None
        # A value that we lowered goes up again as far as it may.
        target = original if wanted is None else min(wanted, original)
        return None if target == now else target

    def faults(self, desired: Desired, host: Host) -> list[str]:
        is_on_record = self.wanted_by(desired) is None and self._recorded(host) is not None
        return super().faults(desired, host) or ["it is still on record as changed"] * is_on_record

    def findings(self, desired: Desired, host: Host) -> Findings:
        if self.now(host) is None:
            return [ok(f"no limit by {self.name}", "this kernel has no such limit")]
        return super().findings(desired, host)


@dataclass(frozen=True)
class SysctlChanges:
    writes: list[str]  # for `sysctl --write`
    found: dict[str, int | None]  # to be recorded before the change
    put_back: list[str]  # to be taken off the record after it


def sysctl_changes(settings: Iterable[Setting[Any]], desired: Desired, host: Host) -> SysctlChanges:
    changes = SysctlChanges([], {}, [])
    for setting in settings:
        if not (isinstance(setting, Sysctl) and setting.can_be_set(host)):
            continue
        if (value := setting.live_change(desired, host)) is not None:
            changes.writes.append(f"{setting.name}={value}")
        if setting.wanted_by(desired) is None:
            changes.put_back.append(setting.name)
        elif value is not None or any(setting.wanted_files(desired, host).values()):
            changes.found[setting.name] = setting.original(host)
    return changes
