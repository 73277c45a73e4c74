"""Settings in /etc/modprobe.d. The initramfs has a copy of these files, so it must be rebuilt after a change."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from ...core.desired import Desired
from ...core.host import Host, PciBus
from . import files
from .found_files import Files
from .kernel import MODULE_NAMES, DriverFiles, Kernels, ModprobeLine
from .setting import Setting, V

Options = Mapping[str, str]

# With the value 0, this option opens the GPU's counters to every user. The debug_access role manages it.
COUNTERS_OPTION = "NVreg_RestrictProfilingToAdminUsers"
# The second name is the driver's registry key, which NVreg_RegistryDwords can set.
OPENS_COUNTERS = re.compile(rf"(?:{COUNTERS_OPTION}|RmProfilingAdminOnly)=(?:0x)?0+\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True, eq=False)
class ModprobeSetting(Setting[V]):
    file: str  # the path must match /etc/modprobe.d/debuglab-*.conf

    def faults(self, desired: Desired, host: Host) -> list[str]:
        kernels, written = host.read(Kernels), host.read(Files).written.get(self.file, 0)
        built = kernels.next.initramfs_written if kernels.initramfs_tool else None
        is_stale = built is not None and written > built
        return super().faults(desired, host) or [f"the initramfs is older than {self.file}"] * is_stale


@dataclass(frozen=True, kw_only=True, eq=False)
class ModuleOptions(ModprobeSetting[Options]):
    """Options of NVIDIA's kernel module."""

    # For each option that has a different name in /proc/driver/nvidia/params, the name that it has there. If that
    # file does not list an option, debuglab assumes that the option is in effect after the next boot.
    reported_as: Mapping[str, str] = field(default_factory=dict)

    def _last_lines(self, host: Host, without_own_files: bool = False) -> dict[str, tuple[ModprobeLine, str]]:
        return {
            name: (line, value)
            for line, name, value in host.read(DriverFiles).options
            if not (without_own_files and line.file == self.file)
        }

    def now(self, host: Host) -> Options | None:
        params = host.read(DriverFiles).params
        if self.reported_as:
            return {name: params[key] for name, key in self.reported_as.items() if key in params} or None
        return {name: params.get(name.removeprefix("NVreg_"), "unset") for name in self._last_lines(host)}

    def after_boot(self, host: Host, without_own_files: bool = False) -> Options:
        return {name: value for name, (__, value) in self._last_lines(host, without_own_files).items()}

    def own_files(self, value: Options | None) -> files.Wanted:
        if not value:
            return {self.file: None}
        return {self.file: files.HEADER + "".join(f"options {m} {self.shown(value)}\n" for m in MODULE_NAMES)}

    def shown(self, value: Options) -> str:
        return " ".join(f"{name}={text}" for name, text in value.items())

    def expected(self, wanted: Options) -> str:
        return f"{self.name} ({self.shown(wanted)})"

    def satisfies(self, value: Options | None, wanted: Options) -> bool:
        return value is not None and wanted.items() <= value.items()

    def overruled_by(self, wanted: Options, host: Host) -> str | None:
        if files.differing(self.own_files(wanted), host):
            return None
        last = self._last_lines(host)
        return next(
            (line.file for name, (line, value) in last.items() if wanted.get(name, value) != value), None
        )

    def _was_set_since_boot(self, host: Host, names: Iterable[str]) -> bool:
        last = self._last_lines(host)
        return host.read(Kernels).since_boot(*(last[name][0].written for name in names if name in last))

    def is_in_effect(self, wanted: Options, host: Host) -> bool:
        if self.reported_as:
            return super().is_in_effect(wanted, host)
        loaded = {name: host.read(DriverFiles).is_loaded_with(name, value) for name, value in wanted.items()}
        unreported = [name for name, matches in loaded.items() if matches is None]
        return False not in loaded.values() and not self._was_set_since_boot(host, unreported)

    def boot_would_help(self, wanted: Options, host: Host) -> bool:
        kernels = host.read(Kernels)
        return self._was_set_since_boot(host, wanted) or kernels.since_boot(kernels.next.initramfs_written)


@dataclass(frozen=True, kw_only=True, eq=False)
class Blacklist(ModprobeSetting[bool]):
    """A setting that stops the kernel module `name` from binding to the GPUs."""

    # Module options that stop the module from binding to the GPUs even if a program loads it explicitly.
    options: str = ""

    def lines(self, host: Host) -> list[ModprobeLine]:
        found = host.read(DriverFiles)
        return found.blocking_lines(self.name) + [
            line
            for line in found.modprobe
            if [word.replace("-", "_") for word in line.words[:2]] == ["blacklist", self.name]
            or (line.words[:2] == ("options", self.name) and self.options in line.words)
        ]

    def now(self, host: Host) -> bool:
        return not any(self.is_named(gpu.driver) for gpu in host.read(PciBus).gpus)

    def is_named(self, driver: str | None) -> bool:
        """Return True if this PCI driver name means this module.

        For example, nova_core also appears as NovaCore and nova-core.
        """
        return re.sub("[-_]", "", (driver or "").lower()) == self.name.replace("_", "")

    def after_boot(self, host: Host, without_own_files: bool = False) -> bool:
        return any(not (without_own_files and line.file == self.file) for line in self.lines(host))

    def own_files(self, value: bool | None) -> files.Wanted:
        text = f"{files.HEADER}blacklist {self.name}\n"
        text += f"options {self.name} {self.options}\n" if self.options else ""
        return {self.file: text if value else None}

    def shown(self, value: bool) -> str:
        return "blacklisted" if value else "in use"


class Initramfs(TypedDict):
    tool: str  # the path of update-initramfs or dracut
    kernel: str


def initramfs_to_rebuild(settings: Iterable[Setting[Any]], desired: Desired, host: Host) -> Initramfs | None:
    """Return the initramfs of the kernel that boots next if a modprobe file will change, and None otherwise."""
    is_needed = any(
        isinstance(setting, ModprobeSetting) and setting.can_be_set(host) and setting.faults(desired, host)
        for setting in settings
    )
    return _next_initramfs(host) if is_needed else None


def _next_initramfs(host: Host) -> Initramfs | None:
    kernels = host.read(Kernels)
    if not (kernels.initramfs_tool and kernels.next.initramfs_written):
        return None
    return {"tool": kernels.initramfs_tool, "kernel": kernels.next.release}


def rebuild_initramfs(host: Host) -> list[str] | None:
    """Return the command that rebuilds the initramfs during a rollback, or None if the host has no initramfs.

    A rollback runs no role, so this function repeats the command from the roles' tasks.
    """
    if not (initramfs := _next_initramfs(host)):
        return None
    options = ["--force", "--kver"] if initramfs["tool"].endswith("dracut") else ["-u", "-k"]
    return [initramfs["tool"], *options, initramfs["kernel"]]
