"""Read and create Monitor profiles, which store the Nsight Monitor's options.

NVIDIA does not document where the Monitor stores its options. So a person sets the options on one PC, and debuglab
records the registry values and files that changed. The record of the changed values and files is a Monitor profile.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Self

from ....module_utils import formats
from ...core.desired import Desired
from ...core.errors import UserError
from ...core.host import Host
from ...core.version import Version
from ...platform.windows.programs import Windows
from ...platform.windows.settings import FILE, Setting
from ..versions import installed_nsight, monitor_program

DEFAULT_PORT = 8000
# capture_monitor.yml looks for changes only in these keys and folders, so a Monitor profile may write only to them.
WATCHED = {
    "machine_keys": [r"SOFTWARE\NVIDIA Corporation", r"SOFTWARE\WOW6432Node\NVIDIA Corporation"],
    "user_keys": [r"Software\NVIDIA Corporation"],
    "machine_folders": [
        r"%ProgramData%\NVIDIA Corporation\Nsight",
        r"%ProgramFiles(x86)%\NVIDIA Corporation\Nsight Visual Studio Edition *\Monitor\Common\Configurations",
    ],
    # .NET stores a program's settings under the vendor's name, with an underscore instead of the space.
    "user_folders": [
        r"AppData\Roaming\NVIDIA?Corporation\Nsight*",
        r"AppData\Local\NVIDIA?Corporation\Nsight*",
    ],
}
NOT_SETTINGS = ["Mirror", "Logs", "*.log", "*.tmp", "*.dmp", "*.msi", "*.exe", "*.dll"]
_OPTION_INSTRUCTIONS = {
    "port": "General: set the default connection port to {}",
    "cuda_attach": "CUDA: set 'Use this monitor for CUDA attach' to {}",
    "secure_server": "Security: set the secure server option to {}",
    "per_connection_permission": "Security: set the per-connection permission option to {}",
    "allowed_machines": "Security: set the computers that may connect to {}",
}


@dataclass(frozen=True)
class MonitorProfile:
    nsight: Version
    options: Mapping[str, Any]
    of_machine: tuple[Setting, ...]
    of_user: tuple[Setting, ...]

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> Self:
        def setting(row: Mapping[str, Any]) -> Setting:
            name = None if row["kind"] == FILE else str(row.get("name") or "")
            try:
                return Setting(row["path"], name, row["kind"], json.loads(row["data"]))
            except ValueError:
                raise UserError(f"nsight_monitor_profiles: the data of {row['path']} is not JSON.") from None

        of_machine, of_user = (tuple(map(setting, raw[scope])) for scope in ("machine", "user"))
        return cls(Version.parse(raw["nsight_version"]).release, raw["options"], of_machine, of_user)

    def to_json(self) -> dict[str, Any]:
        # Store each value as JSON text, so that YAML and debuglab's variable clean-up can't change its type or
        # whitespace.
        def rows(settings: tuple[Setting, ...]) -> list[dict[str, Any]]:
            return [
                {"path": s.path, "name": s.name, "kind": s.kind, "data": json.dumps(s.data)} for s in settings
            ]

        head = {
            "format": formats.MONITOR_PROFILE,
            "nsight_version": str(self.nsight),
            "options": dict(self.options),
        }
        return head | {"machine": rows(self.of_machine), "user": rows(self.of_user)}

    def forbidden_paths(self) -> list[str]:
        scopes = (("machine", self.of_machine), ("user", self.of_user))
        return [s.path for scope, settings in scopes for s in settings if not is_watched(s, scope)]


def is_watched(setting: Setting, scope: str) -> bool:
    """Return True if the setting is in a place where the Monitor may store options. `scope` is `machine` or `user`."""
    roots = WATCHED[f"{scope}_{'folders' if setting.name is None else 'keys'}"]
    path = setting.path.lower().replace("/", "\\") + "\\"
    # Windows ignores the spaces and dots at the end of a name, so `.. ` may mean the parent folder too.
    leaves_folder = re.search(r"\\[. ]+\\", path)
    return not leaves_folder and any(fnmatchcase(path, root.lower() + "\\*") for root in roots)


def profiles_of(desired: Desired) -> list[MonitorProfile]:
    return [MonitorProfile.parse(raw) for raw in desired["nsight_monitor_profiles"]]


def profile_for(desired: Desired, host: Host) -> MonitorProfile | None:
    if not (desired.wants("nsight_monitor") and monitor_program(host)):
        return None
    return next(
        (profile for profile in profiles_of(desired) if profile.nsight == installed_nsight(host)), None
    )


def wanted_options(desired: Desired) -> dict[str, Any]:
    """Return the Nsight Monitor options that the inventory sets.

    Leave out the default port and a disabled CUDA attach, because a new Monitor already has these values.
    """
    options = {name: desired[f"nsight_monitor_{name}"] for name in _OPTION_INSTRUCTIONS}
    options["allowed_machines"] = sorted(options["allowed_machines"]) or None
    options["cuda_attach"] = options["cuda_attach"] or None
    options["port"] = None if options["port"] == DEFAULT_PORT else options["port"]
    return {name: value for name, value in options.items() if value is not None}


def manual_instructions(options: Mapping[str, Any]) -> str:
    steps = [
        _OPTION_INSTRUCTIONS[name].format(", ".join(v) if isinstance(v, list) else v)
        for name, v in options.items()
    ]
    start = "Start Nsight Monitor as an administrator, right-click its tray icon and choose Options"
    return f"{start}. {'. '.join(steps or ['Set the options'])}. Click OK."


def _settings_in(snapshot: Mapping[str, Any], windows: Windows) -> dict[tuple[str, str], Setting]:
    """Return the registry values and files from a win_monitor_snapshot result, keyed by scope and location."""
    found = {}
    for scope in ("machine", "user"):
        for row in (row for row in snapshot[f"{scope}_values"] if row["kind"] not in ("None", "Unknown")):
            setting = Setting(row["key"], row["name"], row["kind"], row["data"])
            found[scope, setting.place[1]] = setting
    bases = [("user", snapshot["profile"], "")]
    bases += [
        ("machine", windows.folders[name], f"%{name}%\\") for name in ("ProgramData", "ProgramFiles(x86)")
    ]
    for row in snapshot["files"]:
        scope, base, prefix = next(b for b in bases if row["path"].lower().startswith(b[1].lower() + "\\"))
        setting = Setting(prefix + row["path"][len(base) + 1 :], None, FILE, row["content"])
        found[scope, setting.place[1]] = setting
    return found


def profile_from(
    before: Mapping[str, Any],
    after: Mapping[str, Any],
    nsight: Version,
    options: Mapping[str, Any],
    windows: Windows,
) -> MonitorProfile:
    """Return a Monitor profile with the settings that differ between two results of win_monitor_snapshot."""
    old, new = _settings_in(before, windows), _settings_in(after, windows)
    changes = {place: replace(setting, data=None) for place, setting in old.items() if place not in new}
    changes |= {place: setting for place, setting in new.items() if old.get(place) != setting}
    of_machine, of_user = (
        tuple(changes[p] for p in sorted(changes) if p[0] == scope) for scope in ("machine", "user")
    )
    return MonitorProfile(nsight, options, of_machine, of_user)
