"""The registry values and settings files of a Windows host and its users, and debuglab's undo records there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypedDict

from ....module_utils import formats
from ....module_utils.records import DamagedRecord, UndoRecord
from ...core.host import Unobserved
from ...stored.windows_powershell import file_content


class _FoundValues(TypedDict):
    found: list[dict[str, Any]]


@dataclass(frozen=True)
class Store:
    """The registry values and files that debuglab read on the host.

    None means that the value or file does not exist.
    """

    PROBE: ClassVar[str] = "settings"
    registry: Mapping[str, Mapping[str, Any] | None]  # kind and data, by key and name
    files: Mapping[str, str | None]  # base64, by path
    written: Mapping[str, int | None]  # when each registry key last changed, in ticks of 100 ns

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def lower(found: Any) -> dict[str, Any]:
            return {place.lower(): value for place, value in (found or {}).items()}

        files = {path: file_content(content) for path, content in lower(raw.get("files")).items()}
        return cls(lower(raw.get("registry")), files, lower(raw.get("written")))


@dataclass(frozen=True)
class Account:
    name: str  # as written in the inventory; for a group's member, the same as `account`
    sid: str
    account: str

    @property
    def spellings(self) -> set[str]:
        """Return the ways in which a scheduled task may name this account, in lower case."""
        return {self.sid.lower(), self.account.lower(), self.account.rpartition("\\")[2].lower()}


@dataclass(frozen=True)
class User(Account):
    store: Store

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(raw.get("name", raw["account"]), raw["sid"], raw["account"], Store.parse(raw))


@dataclass(frozen=True)
class Group(Account):
    members: tuple[User, ...]  # only those who are logged on


@dataclass(frozen=True)
class Users:
    """The accounts that the inventory names."""

    PROBE: ClassVar[str] = "users"
    by_sid: Mapping[str, User]
    groups: tuple[Group, ...]
    # Windows' error for each name that it could not look up. The account may exist, and may be any user or group, so
    # debuglab removes nothing of any user while there is such a name.
    unresolved: Mapping[str, str]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        found = {row["sid"]: row for row in raw if row.get("sid")}
        return cls(
            {sid: User.parse(row) for sid, row in found.items() if not row.get("is_group")},
            tuple(
                Group(row["name"], sid, row["account"], tuple(map(User.parse, row["members"])))
                for sid, row in found.items()
                if row.get("is_group")
            ),
            {row["name"]: row.get("reason", "") for row in raw if not row.get("sid")},
        )

    @cached_property
    def members(self) -> dict[str, User]:
        return {member.sid: member for group in self.groups for member in group.members}

    @cached_property
    def everyone(self) -> dict[str, User]:
        """Return the named users and the logged-on members of the named groups, by SID."""
        return {**self.members, **self.by_sid}


@dataclass(frozen=True)
class Profiles:
    PROBE: ClassVar[str] = "profiles"
    folders: Mapping[str, str]  # by SID
    loaded: frozenset[str]  # the SIDs whose hive is mounted

    @classmethod
    def parse(cls, raw: Any) -> Self:
        loaded = frozenset(sid for sid, row in raw.items() if row["loaded"])
        return cls({sid: row["path"] for sid, row in raw.items()}, loaded)


@dataclass(frozen=True)
class Records:
    PROBE: ClassVar[str] = "records"
    texts: Mapping[str, str]
    pending: frozenset[str]  # the ids of the checks whose repair still needs a reboot

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            {name: str(value["data"]) for name, value in raw["kept"].items()}, frozenset(raw["pending"])
        )

    def found(self, role: str) -> list[dict[str, Any]]:
        """Return the original values that the role recorded before it changed them."""
        if role not in self.texts:
            return []
        try:
            rows = UndoRecord(role, _FoundValues).parse(self.texts[role])["found"]
        except DamagedRecord:
            raise Unobserved(
                rf"the record {role} in HKLM\SOFTWARE\debuglab is damaged, or from a newer debuglab"
            ) from None
        return [
            row | {"data": file_content(row["data"])} if row.get("kind") == "File" else row for row in rows
        ]


def record_text(found: list[dict[str, Any]]) -> str:
    """Return the undo record as JSON text, or an empty string if there are no original values to record."""
    return json.dumps({"format": formats.RECORD, "found": found}) if found else ""
