"""What a role's next run changes beside its packages and its planned files, and how that is undone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    first: bool = False  # before the packages and the files are put back
    if_changed: str = ""  # only if a file whose path begins with this was put back
    may_fail: bool = False  # what it undoes may never have happened


@dataclass(frozen=True)
class Undo:
    files: tuple[str, ...] = ()  # that other programs write
    folders: tuple[str, ...] = ()
    commands: tuple[Command, ...] = ()
    packages: tuple[str, ...] = ()  # that the role may remove

    def __add__(self, other: "Undo") -> "Undo":
        return Undo(
            self.files + other.files,
            self.folders + other.folders,
            self.commands + other.commands,
            self.packages + other.packages,
        )
