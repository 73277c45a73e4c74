"""The collected data about the files that are read at boot and that affect the GPUs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class BootFile:
    file: str
    role: str  # `job` for a file that belongs to a unit, a script or a rule; `missing program`; or `modprobe`
    changed: bool  # whether the file has changed since the host booted
    as_packaged: bool = False
    unit: str = ""
    # False if the file does not mention the driver, and is listed only because its service is from NVIDIA or debuglab
    names_driver: bool = True
    topics: Sequence[str] = ()  # what the unit, script or rule does; see _TOPICS in boot_commands.py

    @property
    def is_untested(self) -> bool:
        return self.changed and not self.as_packaged


@dataclass(frozen=True)
class CommandLine:
    file: str
    changed: bool
    # the kernel that this command line is for; empty in a file from which boot entries are generated
    image: str
    words: Sequence[str]  # the kernel parameters that affect the GPUs
    has_variable: bool  # whether the line takes more parameters from GRUB's environment


@dataclass(frozen=True)
class Boot:
    PROBE: ClassVar[str] = "boot"
    files: Sequence[BootFile]
    changed_modprobe_folders: Sequence[str]
    running_words: Sequence[str]
    command_lines: Sequence[CommandLine]

    def jobs_for_topic(self, topic: str) -> list[str]:
        """Return the units (or files, if they have no unit) whose commands at boot concern `topic`, such as "mig"."""
        return list(dict.fromkeys(file.unit or file.file for file in self.files if topic in file.topics))
