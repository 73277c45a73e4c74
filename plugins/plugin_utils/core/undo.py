"""Describe the extra steps that a rollback needs to undo a role's changes.

The packages that the role plans to install and the files that it plans to write need no such description.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    first: bool = False  # run the command before the packages and files are restored
    if_changed: str = ""  # run the command only if a file with this path prefix was restored
    may_fail: bool = False  # ignore a failure, because the change to undo may never have been made


@dataclass(frozen=True)
class Undo:
    files: tuple[str, ...] = ()  # files that the role changes by running other programs
    folders: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    packages: tuple[str, ...] = ()  # packages that the role may remove

    def __add__(self, other: "Undo") -> "Undo":
        return Undo(
            self.files + other.files,
            self.folders + other.folders,
            self.commands + other.commands,
            self.packages + other.packages,
        )
