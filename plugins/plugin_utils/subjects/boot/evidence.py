"""The files that a boot reads and that bear on the GPUs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class BootFile:
    file: str
    role: str  # `job` for a part of a unit, script or rule; `missing program`; or `modprobe`
    changed: bool  # since this boot
    as_packaged: bool = False
    unit: str = ""
    names_driver: bool = True  # or else its job counts only because it is a service of NVIDIA's or ours
    topics: Sequence[str] = ()  # what its job does, as in boot_commands.py

    @property
    def is_untried(self) -> bool:
        return self.changed and not self.as_packaged


@dataclass(frozen=True)
class CommandLine:
    file: str
    changed: bool
    image: str  # the kernel that it is for; empty in a file from which the boot entries are made
    words: Sequence[str]  # those that bear on the GPUs
    has_variable: bool  # whether it takes more words from GRUB's environment


@dataclass(frozen=True)
class Boot:
    PROBE: ClassVar[str] = "boot"
    files: Sequence[BootFile]
    changed_modprobe_folders: Sequence[str]
    running_words: Sequence[str]
    command_lines: Sequence[CommandLine]

    def about(self, topic: str) -> list[str]:
        """The units, or else the files, that do this at boot."""
        return list(dict.fromkeys(file.unit or file.file for file in self.files if topic in file.topics))
