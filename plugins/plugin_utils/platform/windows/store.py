"""The registry values and settings files of a Windows host and its users, and debuglab's undo records there."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypedDict

from ....module_utils import formats
from ....module_utils.records import DamagedRecord, UndoRecord
from ...core.host import Unobserved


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

    @classmethod
    def parse(cls, raw: Any) -> Self:
        def lower(found: Any) -> dict[str, Any]:
            return {place.lower(): value for place, value in (found or {}).items()}

        return cls(lower(raw.get("registry")), lower(raw.get("files")))


@dataclass(frozen=True)
class User:
    name: str  # the user's name as written in the inventory
    sid: str | None  # None if Windows knows no such account
    account: str
    store: Store


@dataclass(frozen=True)
class Users:
    PROBE: ClassVar[str] = "users"
    named: tuple[User, ...]

    @classmethod
    def parse(cls, raw: Any) -> Self:
        return cls(
            tuple(User(row["name"], row.get("sid"), row.get("account", ""), Store.parse(row)) for row in raw)
        )

    @property
    def by_sid(self) -> dict[str, User]:
        return {user.sid: user for user in self.named if user.sid}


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
            return UndoRecord(role, _FoundValues).parse(self.texts[role])["found"]
        except DamagedRecord:
            raise Unobserved(
                rf"the record {role} in HKLM\SOFTWARE\debuglab is damaged, or from a newer debuglab"
            ) from None


def record_text(found: list[dict[str, Any]]) -> str:
    """Return the undo record as JSON text, or an empty string if there are no original values to record."""
    return json.dumps({"format": formats.RECORD, "found": found}) if found else ""
