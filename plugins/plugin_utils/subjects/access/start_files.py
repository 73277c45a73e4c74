"""Work out which settings cuda-gdb gets from each user's ~/.cuda-gdbinit, including lines that the user wrote."""

from collections.abc import Collection
from typing import Any

from ...core.desired import Desired
from ...core.host import Host
from ...platform.linux import records
from .linux import debugger_settings
from .linux_evidence import DebuggerUser, DebuggerUsers

_BOOLEAN_ALIASES = {"1": "on", "yes": "on", "enable": "on", "0": "off", "no": "off", "disable": "off"}


def _wanted_lines(desired: Desired, name: str) -> list[str]:
    is_named = name in desired["debug_access_users"]
    return [f"set cuda {text}" for text in debugger_settings(desired) if is_named]


def overriding_lines(desired: Desired, user: DebuggerUser) -> list[str]:
    """Return the lines of the user's file that give a wanted cuda-gdb setting another value.

    Only the last line for each setting counts. A setting that has no line at all is returned as an empty string.
    """
    last = dict(text.partition(" ")[::2] for text in user.all_settings)
    wanted = dict(text.partition(" ")[::2] for text in debugger_settings(desired))
    return [
        f"set cuda {name} {last[name]}" if name in last else ""
        for name, value in wanted.items()
        if name not in last
        or _BOOLEAN_ALIASES.get(last[name], last[name]) != _BOOLEAN_ALIASES.get(value, value)
    ]


def unknown_setting_line(desired: Desired, user: DebuggerUser, known: Collection[str]) -> str | None:
    """Return the first line that sets an option unknown to cuda-gdb and comes before a wanted setting.

    cuda-gdb stops reading its start-up file at the first invalid line.
    """
    wanted = {text.partition(" ")[0] for text in debugger_settings(desired)}
    names = [text.partition(" ")[0] for text in user.all_settings]
    for index, name in enumerate(names):
        if (
            wanted & set(names[index:])
            and known
            and not any(one.startswith(name) for one in {*known, *wanted})
        ):
            return f"set cuda {user.all_settings[index]}"
    return None


def users_not_found(host: Host) -> list[str]:
    """Return the undo record's users that the host can't look up. Their directory service may only be down."""
    users = host.read(DebuggerUsers).users
    return sorted(
        name for name in records.record_of("debug_access", host).get("users", []) if not users.get(name)
    )


def changes(desired: Desired, host: Host) -> list[dict[str, Any]]:
    found = []
    for name, user in sorted(host.read(DebuggerUsers).users.items()):
        wanted = _wanted_lines(desired, name)
        if not user or user.settings in (wanted, None) or user.is_read_only:
            continue
        if user.settings or overriding_lines(desired, user):
            found.append({"user": name, "path": user.file, "block": "\n".join(wanted)})
    return found
