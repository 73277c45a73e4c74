"""What lets an ordinary user debug on a Linux host."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class TempFolder:
    PROBE: ClassVar[str] = "temp_folder"
    exists: bool
    is_folder: bool = False
    mode: int = 0
    owner: int = 0
    rules: tuple[Mapping[str, str], ...] = ()  # the lines of systemd-tmpfiles for it, in their order

    def strict_at_boot(self) -> Mapping[str, str] | None:
        """The line that gives it a strict mode. The first that makes it counts, and the last that adjusts it."""
        making = [rule for rule in self.rules if rule["type"] not in "zZ"][:1]
        adjusting = [rule for rule in self.rules if rule["type"] in "zZ" and rule["mode"] not in ("", "-")]
        last = [*making, *adjusting][-1:] if making else []
        return next((rule for rule in last if not rule["mode"].endswith("777")), None)

    @property
    def locks_out(self) -> bool:
        return self.is_folder and self.mode & 0o777 != 0o777


@dataclass(frozen=True)
class DebuggerUser:
    file: str
    settings: list[str] | None  # the lines of our block; None where they can't be read
    groups: list[str]
    is_odd: bool = False  # it is there, but no plain file that the user can read
    is_read_only: bool = False
    all_settings: list[str] = field(default_factory=list)  # as "name value", whoever wrote them


@dataclass(frozen=True)
class DebuggerUsers:
    PROBE: ClassVar[str] = "debugger_users"
    users: Mapping[str, DebuggerUser | None]  # None for a name that is no user


@dataclass(frozen=True)
class DebuggerAnswer:
    refusals: Mapping[str, str]  # for each "name value" that was answered: the complaint, or nothing
    names: tuple[str, ...]


@dataclass(frozen=True)
class DebuggerSettings:
    PROBE: ClassVar[str] = "debugger_settings"
    answers: Mapping[str, DebuggerAnswer]  # by the debugger's path

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def complaint(result: str) -> str:
            return re.sub(r'^done$|^error,msg="|"$|\\', "", result)

        return cls(
            {
                path: DebuggerAnswer(
                    {k: complaint(v) for k, v in row["results"].items()}, tuple(row["names"])
                )
                for path, row in raw["answers"].items()
            }
        )
