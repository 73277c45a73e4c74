"""Kernel restrictions that are set with sysctl, such as kernel.yama.ptrace_scope. A lower value allows more."""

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
    assigned: tuple[tuple[str, int], ...]  # each file that sets a value, with the value, in boot order
    at_least: int | None = None  # the kernel's built-in default, if debuglab knows it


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
    """A sysctl restriction. `wanted` is the highest acceptable value; a host that had a lower value keeps it."""

    SURVEY_OPTION = "sysctls"
    # The name must match 90-*-debuglab.conf, so that an administrator's hardening in a 99-* file overrides it.
    file: str
    locked_at: int | None = None  # once this value is set, the kernel keeps it until the next boot

    def _read(self, host: Host) -> KernelSetting:
        if found := host.read(KernelSettings).settings.get(self.name):
            return found
        raise Unobserved(f"the survey did not read {self.name}")

    def _recorded(self, host: Host) -> int | None:
        return records.record_of(self.role, host).get(self.name)

    def original(self, host: Host) -> int | None:
        """Return the value that was in effect before debuglab first changed the setting."""
        recorded, found = self._recorded(host), self._read(host)
        other_values = [value for file, value in found.assigned if file != self.file]
        # If debuglab's file exists but the original value is not recorded, the record was lost. Use the value from
        # the host's other sysctl files instead.
        if recorded is None and other_values and len(other_values) < len(found.assigned):
            return other_values[-1]
        return found.live if recorded is None else recorded

    def now(self, host: Host) -> int | None:
        return self._read(host).live

    def after_boot(self, host: Host, without_own_files: bool = False) -> int | None:
        assigned = [
            value
            for file, value in self._read(host).assigned
            if not (without_own_files and file == self.file)
        ]
        known = [value for value in (self.original(host), self._read(host).at_least) if value is not None]
        return assigned[-1] if assigned else max(known, default=None)

    def own_files(self, value: int | None) -> files.Wanted:
        return {self.file: None if value is None else f"{files.HEADER}{self.name} = {value}\n"}

    def shown(self, value: int) -> str:
        return str(value)

    def expected(self, wanted: int) -> str:
        return f"{self.name} at most {wanted}"

    def satisfies(self, value: int | None, wanted: int) -> bool:
        return value is not None and value <= wanted

    def can_be_set(self, host: Host) -> bool:
        return host.system.environment != "container"

    def overruled_by(self, wanted: int, host: Host) -> str | None:
        for file, value in self._read(host).assigned[-1:]:
            if value > wanted and basename(file) > basename(self.file):
                return file
        return None

    def _is_missing_or_overridden(self, desired: Desired, host: Host) -> bool:
        wanted = self.wanted_by(desired)
        return self.now(host) is None or (wanted is not None and bool(self.overruled_by(wanted, host)))

    def wanted_files(self, desired: Desired, host: Host) -> files.Wanted:
        return (
            self.own_files(None)
            if self._is_missing_or_overridden(desired, host)
            else super().wanted_files(desired, host)
        )

    def live_change(self, desired: Desired, host: Host) -> int | None:
        wanted, now, original = self.wanted_by(desired), self.now(host), self.original(host)
        if original is None or now == self.locked_at or self._is_missing_or_overridden(desired, host):
            return None
        # If debuglab lowered the value earlier, raise it again as far as `wanted` and the original value allow.
        target = original if wanted is None else min(wanted, original)
        return None if target == now else target

    def faults(self, desired: Desired, host: Host) -> list[str]:
        is_still_recorded = self.wanted_by(desired) is None and self._recorded(host) is not None
        return super().faults(desired, host) or ["it is still on record as changed"] * is_still_recorded

    def findings(self, desired: Desired, host: Host) -> Findings:
        if self.now(host) is None:
            return [ok(f"no limit by {self.name}", "this kernel has no such limit")]
        return super().findings(desired, host)


@dataclass(frozen=True)
class SysctlChanges:
    writes: list[str]  # the arguments for `sysctl --write`
    found: dict[str, int | None]  # the original values, to save in the undo record before the change
    put_back: list[str]  # the restored settings, to remove from the undo record after the change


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
