"""Parse the collected data about cuda-gdb's temporary folder, users and settings on a Linux host."""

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
    # the systemd-tmpfiles lines for the folder, in the order that they apply
    rules: tuple[Mapping[str, str], ...] = ()

    def strict_at_boot(self) -> Mapping[str, str] | None:
        """Return the systemd-tmpfiles line that gives the folder a mode other than 777 at boot, if there is one.

        systemd uses the first line that creates the folder, and then the last line that adjusts its mode.
        """
        making = [rule for rule in self.rules if rule["type"] not in "zZ"][:1]
        adjusting = [rule for rule in self.rules if rule["type"] in "zZ" and rule["mode"] not in ("", "-")]
        last = [*making, *adjusting][-1:] if making else []
        return next((rule for rule in last if not rule["mode"].endswith("777")), None)

    @property
    def blocks_other_users(self) -> bool:
        return self.is_folder and self.mode & 0o777 != 0o777


@dataclass(frozen=True)
class DebuggerUser:
    file: str
    settings: list[str] | None  # the lines of debuglab's block in the file; None if they can't be read
    groups: list[str]
    is_odd: bool = False  # the path exists, but is not a regular file that the user can read
    is_read_only: bool = False
    # every setting in the file as "name value", also outside debuglab's block
    all_settings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class DebuggerUsers:
    PROBE: ClassVar[str] = "debugger_users"
    users: Mapping[str, DebuggerUser | None]  # None if the host has no user of that name


@dataclass(frozen=True)
class DebuggerAnswer:
    # for each "name value" that cuda-gdb answered: its error message, or "" if it accepted the setting
    refusals: Mapping[str, str]
    names: tuple[str, ...]


@dataclass(frozen=True)
class DebuggerSettings:
    PROBE: ClassVar[str] = "debugger_settings"
    answers: Mapping[str, DebuggerAnswer]  # by the debugger's path

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def error_message(result: str) -> str:
            return re.sub(r'^done$|^error,msg="|"$|\\', "", result)

        return cls(
            {
                path: DebuggerAnswer(
                    {k: error_message(v) for k, v in row["results"].items()}, tuple(row["names"])
                )
                for path, row in raw["answers"].items()
            }
        )
