"""The kernel's side of the driver on a Linux host."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from ....module_utils.ordering import natural_order
from ...core.version import Version

# Debian renames the module's file, and modprobe matches options by the file's name.
MODULE_NAMES = ("nvidia", "nvidia-current", "nvidia-current-open")
# What CUDA needs, as modprobe spells it.
NEEDED_MODULES = ("nvidia", "nvidia_uvm", "nvidia_current", "nvidia_current_uvm", "nvidia_current_open")


def option_value(text: str) -> int | str:
    """As the kernel reads a module's option: 0660 and 432 are the same."""
    text = text.strip('"')
    if re.fullmatch(r"0[0-7]+", text):
        return int(text, 8)
    return int(text, 0) if re.fullmatch(r"0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]+", text) else text


@dataclass(frozen=True)
class Kernel:
    release: str
    headers: bool
    module_written: float | None  # None without an NVIDIA module
    initramfs_written: float | None
    missing_compiler: str | None = None  # the one that built it, if the host lacks that
    has_nova: bool = False
    is_unvouched_realtime: bool = False  # PREEMPT_RT, and nobody has told the module's build to ignore that
    # Of the modules that this boot has not loaded, by file. Empty for one that is gone, or is no module.
    module_versions: Mapping[str, str] = field(default_factory=dict, compare=False)
    has_uvm: bool = False
    lacks_nouveau: bool = False


@dataclass(frozen=True)
class Kernels:
    PROBE: ClassVar[str] = "kernels"
    running: Kernel
    next: Kernel
    boot_time: int
    systemd: bool
    initramfs_tool: str | None

    @classmethod
    def parse(cls, raw: Any) -> Self:
        kernels = {release: Kernel(release, **row) for release, row in raw["installed"].items()}
        default = raw["boot_default"]
        chosen = [release for release in kernels if re.search(rf"{re.escape(release)}(?![\w.+])", default)]
        following = max(
            chosen or kernels,
            key=lambda release: ("debug" not in release, natural_order(release), release == raw["running"]),
        )
        return cls(
            kernels[raw["running"]],
            kernels[following],
            raw["boot_time"],
            raw["systemd"],
            raw["initramfs_tool"],
        )

    def module_faults(self, driver: Version | None) -> list[str]:
        """Why the next kernel's modules would not serve the libraries of this driver."""
        faults = [
            f"{file} is of driver {version}" if version else f"{file} is missing or damaged"
            for file, version in self.next.module_versions.items()
            if not version or (driver and Version.find(version) != driver)
        ]
        lacks_uvm = self.next.module_written and self.running.has_uvm and not self.next.has_uvm
        return faults + [f"{self.next.release} has no nvidia-uvm"] * bool(lacks_uvm)

    def since_boot(self, *times: float | None) -> bool:
        """Whether one of these is too recent to have had its effect."""
        return any(time is not None and time >= self.boot_time for time in times)


@dataclass(frozen=True)
class ModprobeLine:
    file: str
    written: float | None  # None for the kernel's command line
    words: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.file} has `{' '.join(self.words)}`"


@dataclass(frozen=True)
class DriverFiles:
    PROBE: ClassVar[str] = "driver_files"
    loaded: Version | None
    loaded_module: str  # open or proprietary
    params: Mapping[str, str]
    library: Version | None
    has_debugger_library: bool
    runfile: bool
    dkms_sources: tuple[str, ...]
    modprobe: tuple[ModprobeLine, ...]  # in the order in which they are read

    @classmethod
    def parse(cls, raw: Any) -> Self:
        loaded = re.search(r" ([0-9]{3}(?:\.[0-9]{1,4})+)", raw["loaded"])
        library = raw["libraries"].get("libnvidia-ml.so.1", "").partition(".so.")[2]
        lines = [ModprobeLine(row["file"], row["written"], tuple(row["words"])) for row in raw["modprobe"]]
        for word in raw["command_line"]:
            if word.startswith("module_blacklist="):
                lines.append(ModprobeLine("the kernel's command line", None, (word,)))
            elif word.startswith("modprobe.blacklist="):
                names = word.partition("=")[2].split(",")
                lines += [ModprobeLine("the kernel's command line", None, ("blacklist", n)) for n in names]
            elif word.startswith(("nvidia.", "nouveau.")):
                lines.append(
                    ModprobeLine("the kernel's command line", None, ("options", *word.split(".", 1)))
                )
        return cls(
            Version.parse(loaded[1]) if loaded else None,
            "open" if "Open Kernel Module" in raw["loaded"] else "proprietary",
            raw["params"],
            Version.find(library) if "." in library else None,
            "libcudadebugger.so.1" in raw["libraries"],
            raw["runfile"],
            tuple(raw["dkms_sources"]),
            tuple(lines),
        )

    def forbidding(self, module: str) -> list[ModprobeLine]:
        """The lines by which a module does not load even by name. A blacklist stops only its loading by udev."""

        def is_about(line: ModprobeLine, verb: str) -> bool:
            return len(line.words) > 2 and (line.words[0], line.words[1].replace("-", "_")) == (verb, module)

        # Only the first command counts. Debian's own ones load the module under another name.
        commands = [line for line in self.modprobe if is_about(line, "install")][:1]
        return [
            *(line for line in commands if not re.search("modprobe|insmod", " ".join(line.words))),
            *(line for line in self.modprobe if is_about(line, "alias") and line.words[2] in ("off", "null")),
            *(
                line
                for line in self.modprobe
                if module in line.words[0].replace("-", "_").partition("module_blacklist=")[2].split(",")
            ),
        ]

    @property
    def forbidding_the_driver(self) -> list[ModprobeLine]:
        return [line for module in NEEDED_MODULES for line in self.forbidding(module)]

    def is_loaded_with(self, option: str, value: str) -> bool | None:
        """None if the loaded module does not show that option."""
        shown = self.params.get(option.removeprefix("NVreg_"))
        return None if shown is None else option_value(shown) == option_value(value)

    @property
    def options(self) -> list[tuple[ModprobeLine, str, str]]:
        """Each name and value that the driver's module is given. Of one name, the last counts."""
        return [
            (line, name, value.strip('"'))
            for line in self.modprobe
            if line.words[0] == "options" and line.words[1].replace("_", "-") in MODULE_NAMES
            for name, __, value in (word.partition("=") for word in line.words[2:])
        ]


@dataclass(frozen=True)
class Fabric:
    PROBE: ClassVar[str] = "fabric"
    managed_switch: bool | None
    running: bool | None
    has_umad: bool  # the module through which the fabric manager talks to a managed switch


@dataclass(frozen=True)
class SecureBoot:
    PROBE: ClassVar[str] = "secure_boot"
    enabled: bool
    certificate: str | None = None  # of the key that DKMS signs with
    enrolled: bool | None = None
