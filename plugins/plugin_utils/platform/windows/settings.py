"""Compare, change and restore registry values and settings files on Windows."""

import ntpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from ...core.host import Host
from .programs import Windows
from .store import Profiles, Records, Store, Users, record_text

FILE = "File"
MACHINE = ""
GRAPHICS_KEY = r"SYSTEM\CurrentControlSet\Control\GraphicsDrivers"


@dataclass(frozen=True)
class Setting:
    """A registry value, or a file if `name` is None.

    For a file, `data` is the content in base64. If `data` is None, the value or file does not exist.
    """

    # The path is relative to the registry hive or to the user's profile folder. The path of a machine-wide file
    # starts with a %variable%.
    path: str
    name: str | None
    kind: str
    data: Any
    sid: str = MACHINE
    default: Any = field(default=None, compare=False)  # the value that Windows uses if this one is not set

    @property
    def place(self) -> tuple[str, str]:
        return self.sid, (self.path if self.name is None else f"{self.path}\\{self.name}").lower()

    @property
    def label(self) -> str:
        return self.name or ntpath.basename(self.path)

    def __str__(self) -> str:
        if self.data is None:
            return f"{self.label} {'not there' if self.name is None else 'not set'}"
        return f"{self.label} of other content" if self.name is None else f"{self.label} {self.data}"

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "name": self.name, "kind": self.kind, "data": self.data, "sid": self.sid}

    def found_on(self, host: Host) -> Self:
        store = host.read(Users).everyone[self.sid].store if self.sid else host.read(Store)
        if self.name is None:
            return replace(self, data=store.files.get(self.place[1]))
        value = store.registry.get(self.place[1])
        return replace(self, kind=value["kind"], data=value["data"]) if value else replace(self, data=None)

    def is_applied_on(self, host: Host) -> bool:
        found = self.found_on(host)
        return found == self or (found.data is None and self.data == self.default)


def dword(key: str, name: str, data: int, default: int | None = None) -> Setting:
    return Setting(key, name, "DWord", data, default=default)


def survey_places(scope: str, settings: Iterable[Setting]) -> dict[str, Any]:
    """Return the arguments that make win_survey read these settings. `scope` is `machine` or `user`."""
    settings = list(settings)
    return {
        f"{scope}_values": [{"key": s.path, "name": s.name} for s in settings if s.name is not None],
        f"{scope}_files": [s.path for s in settings if s.name is None],
    }


def differing(host: Host, wanted: Iterable[Setting]) -> list[Setting]:
    return [setting for setting in wanted if not setting.is_applied_on(host)]


def describe_found(host: Host, settings: Iterable[Setting]) -> str:
    users = host.read(Users).everyone
    return ", ".join(f"{s.found_on(host)}{f' for {users[s.sid].name}' if s.sid else ''}" for s in settings)


def _recorded(host: Host, role: str) -> dict[tuple[str, str], Setting]:
    """Return the original settings from the role's undo record, except those of deleted Windows user profiles."""
    found = (Setting(**row) for row in host.read(Records).found(role))
    return {s.place: s for s in found if not s.sid or s.sid in host.read(Profiles).folders}


def settings_to_restore(host: Host, role: str, wanted: Iterable[Setting]) -> list[Setting]:
    """Return the original values of the settings that the role changed earlier and no longer wants."""
    places = {setting.place for setting in wanted}
    return [setting for place, setting in _recorded(host, role).items() if place not in places]


def _regedit_arguments(host: Host, setting: Setting) -> dict[str, Any]:
    """Return the win_regedit arguments that write this registry value.

    For a user who is logged off, win_regedit mounts the user's hive at HKLM:\\ANSIBLE.
    """
    profiles = host.read(Profiles)
    arguments: dict[str, Any] = {"path": rf"HKLM:\{setting.path}", "name": setting.name}
    if setting.sid in profiles.loaded:
        arguments["path"] = rf"HKU:\{setting.sid}\{setting.path}"
    elif setting.sid:
        arguments |= {
            "path": rf"HKLM:\ANSIBLE\{setting.path}",
            "hive": rf"{profiles.folders[setting.sid]}\NTUSER.DAT",
        }
    if setting.data is None:
        return arguments | {"state": "absent"}
    return arguments | {"state": "present", "type": setting.kind.lower(), "data": setting.data}


def _file_path(host: Host, setting: Setting) -> str:
    if setting.sid:
        return ntpath.join(host.read(Profiles).folders[setting.sid], setting.path)
    return host.read(Windows).expand(setting.path)


class SettingsPlan(TypedDict):
    """The input of roles/windows_common/tasks/settings.yml."""

    first_record: list[dict[str, Any]]  # arguments of win_record, before the change
    registry: list[dict[str, Any]]  # arguments of win_regedit
    folders: list[str]
    files: list[dict[str, str]]  # path, and content in base64
    remove: list[str]
    last_record: list[dict[str, Any]]  # arguments of win_record, after the change


def plan_settings(
    host: Host,
    role: str,
    wanted: Iterable[Setting],
    reboot_for: Mapping[str, str] | None = None,
    edit: Setting | None = None,
    may_restore: bool = True,
) -> SettingsPlan:
    """Return the input of roles/windows_common/tasks/settings.yml.

    `reboot_for` maps the name of each setting that needs a reboot to the id of its check.

    The tasks save the original values in the undo record before the first change. The tasks remove restored values from
    the undo record only after the last change. Because the undo record is written before the changes and cleaned after
    them, an interrupted run loses no original value.

    `edit` is a new value for a setting that other programs also change, such as PATH, so debuglab does not record the
    original value of that setting.

    Set `may_restore` to False if `wanted` may be incomplete, because a part of the host could not be observed.
    """
    wanted = list(wanted)
    changes, to_restore = (
        differing(host, wanted),
        settings_to_restore(host, role, wanted) if may_restore else [],
    )
    recorded = _recorded(host, role)
    before = {setting.place: setting.found_on(host) for setting in changes} | recorded
    after = [setting for setting in before.values() if setting not in to_restore]
    checks = reboot_for or {}
    pending = {checks[s.label] for s in changes if s.label in checks}
    pending |= {f"{checks[s.label].split('.')[0]}.restored" for s in to_restore if s.label in checks}
    # If the wanted value is the Windows default, delete the registry value instead of writing the default.
    writes = [replace(s, data=None) if s.data == s.default else s for s in changes] + to_restore
    writes += [edit] if edit else []
    files = {_file_path(host, setting): setting.data for setting in writes if setting.name is None}

    def record(found: Iterable[Setting]) -> dict[str, Any]:
        return {"name": role, "content": record_text([setting.to_json() for setting in found])}

    return {
        "first_record": [record(before.values()) | {"reboot_for": sorted(pending)}]
        * bool(before != recorded or pending),
        "registry": [_regedit_arguments(host, setting) for setting in writes if setting.name is not None],
        "folders": sorted({ntpath.dirname(path) for path, data in files.items() if data is not None}),
        "files": [{"path": path, "content": data} for path, data in files.items() if data is not None],
        "remove": [path for path, data in files.items() if data is None],
        "last_record": [record(after)] * bool(to_restore),
    }
