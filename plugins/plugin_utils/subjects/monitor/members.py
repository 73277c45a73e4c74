"""Read the undo records that the log-on script keeps in the profiles of group members."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypedDict

from ....module_utils.records import DamagedRecord, UndoRecord
from ....module_utils.shapes import load
from ...core.desired import Desired
from ...core.host import Host
from ...platform.windows.desktop import Sessions
from ...platform.windows.settings import FILE, Setting
from ...platform.windows.store import Users
from .groups import wanted_groups
from .profile import is_watched
from .wanted import PER_USER_SETTINGS

RECORD_FILE = r"AppData\Roaming\debuglab\nsight_monitor.json"
_DATA_SHAPES: dict[str, Any] = {
    **dict.fromkeys((FILE, "String", "ExpandString"), str),
    **dict.fromkeys(("DWord", "QWord"), int),
    "MultiString": list[str],
    "Binary": list[int],
}


class _Row(TypedDict):
    path: str
    name: str | None
    kind: str
    data: Any


class _Stored(TypedDict):
    groups: list[str]
    found: list[_Row]


@dataclass(frozen=True)
class MemberRecord:
    groups: frozenset[str]  # the SIDs of the groups whose task changed the settings
    originals: tuple[Setting, ...]

    @classmethod
    def parse(cls, encoded: str) -> Self:
        """The member can edit the record, so accept only the places that debuglab itself changes."""
        stored = UndoRecord(RECORD_FILE, _Stored).parse(base64.b64decode(encoded).decode("utf-8-sig"))
        originals = tuple(Setting(r["path"], r["name"], r["kind"], r["data"]) for r in stored["found"])
        own_places = {setting.place for setting in PER_USER_SETTINGS}
        for setting in originals:
            is_ours = setting.place in own_places or is_watched(setting, "user")
            if (
                not is_ours
                or setting.kind not in _DATA_SHAPES
                or (setting.kind == FILE) != (setting.name is None)
            ):
                raise DamagedRecord(setting.path)
            load(_DATA_SHAPES[setting.kind] | None, setting.data)
        return cls(frozenset(stored["groups"]), originals)


@dataclass(frozen=True)
class MemberRecords:
    PROBE: ClassVar[str] = "member_records"
    by_sid: Mapping[str, MemberRecord]
    damaged: tuple[str, ...]  # SIDs
    unreadable: Mapping[str, str]  # the error, by SID

    @classmethod
    def parse(cls, raw: Any) -> Self:
        records, damaged = {}, []
        for sid, encoded in raw.items():
            try:
                if isinstance(encoded, str):
                    records[sid] = MemberRecord.parse(encoded)
            except (DamagedRecord, ValueError, RecursionError):
                damaged.append(sid)
        errors = {sid: answer["error"] for sid, answer in raw.items() if not isinstance(answer, str)}
        return cls(records, tuple(damaged), errors)


def records_on(host: Host) -> MemberRecords:
    # A survey from a release without groups has no such probe, and its host had no such records.
    return host.read(MemberRecords) if MemberRecords.PROBE in host.survey else MemberRecords({}, (), {})


def former_members(desired: Desired, host: Host) -> dict[str, MemberRecord]:
    """Return the records of the users who have a group's settings, and should no longer have them.

    Only a session shows that a user has left a group. A user who is logged off counts as a member for as long as the
    inventory names a group that set that user up.
    """
    users, groups, records = host.read(Users), wanted_groups(desired, host), records_on(host).by_sid
    if users.unresolved or not records:
        return {}
    logged_on = {session.sid for session in host.read(Sessions).all}
    return {
        sid: record
        for sid, record in records.items()
        if not (groups and sid in users.members if sid in logged_on else record.groups & groups.keys())
    }


def with_unwanted_settings(host: Host, of_user: list[Setting]) -> list[str]:
    """Return the SIDs of the logged-on members who have a setting that the inventory no longer asks for."""
    places, records = {setting.place for setting in of_user}, records_on(host).by_sid
    return [
        sid
        for sid in host.read(Users).members
        if sid in records and any(setting.place not in places for setting in records[sid].originals)
    ]
