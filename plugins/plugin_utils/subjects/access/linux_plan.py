"""Plan what the debug_access role does on Linux."""

from typing import Any, TypedDict

from ....module_utils.records import record_text
from ...core.desired import Desired
from ...core.host import Host
from ...core.undo import Command, Undo
from ...platform.linux import files, modprobe, records
from ...platform.linux.files import FileChanges
from ...platform.linux.sysctl import Sysctl, sysctl_changes
from . import group, linux, start_files
from .linux_evidence import TempFolder

_NO_GROUP = 65534
_SYSCTLS = [setting for setting in linux.SETTINGS if isinstance(setting, Sysctl)]


class FolderMode(TypedDict):
    owner: int
    mode: str


class Plan(TypedDict):
    """The input of roles/debug_access/tasks/linux.yml."""

    files: FileChanges | None
    group_rights: bool  # whether to run the program that grants or revokes the group's profiling permission
    sysctl: list[str]  # each as NAME=VALUE
    temp_folder: FolderMode | None
    start_files: list[dict[str, Any]]  # user, path, block
    initramfs: modprobe.Initramfs | None
    last_files: FileChanges | None


def _record(found: dict[str, Any]) -> files.Wanted:
    return {linux.RECORD: record_text(found) if found else None}


def _chmod_command(folder: TempFolder, mode: str) -> list[str]:
    """Return a chmod command that runs as the folder's owner.

    The owner could replace the folder with a symbolic link at the last moment, so chmod must not run as root.
    """
    as_owner = ["setpriv", f"--reuid={folder.owner}", f"--regid={_NO_GROUP}", "--clear-groups"]
    return [*as_owner, "chmod", mode, linux.TEMP_FOLDER]


def plan(desired: Desired, host: Host) -> Plan:
    """Return the changes for the role's tasks.

    The role saves each setting's original value in an undo record on the host before any change. As its last step,
    the role deletes the settings that it has restored from the undo record.
    """
    sysctls = sysctl_changes(linux.SETTINGS, desired, host)
    found: dict[str, Any] = records.record_of("debug_access", host) | sysctls.found
    put_back = set(sysctls.put_back)

    folder, mode = host.read(TempFolder), None
    if not linux.keeps_temp_folder(desired):
        mode = found.get("temp_folder") if folder.is_folder else None
        put_back.add("temp_folder")
    elif folder.blocks_other_users:
        mode = "0777"
        found.setdefault("temp_folder", f"{folder.mode:04o}")

    users = desired["debug_access_users"] if linux.debugger_settings(desired) else []
    if known := sorted({*found.get("users", []), *users}):
        found["users"] = known
    kept_users = sorted({*users, *start_files.users_not_found(host)})
    kept = {key: value for key, value in found.items() if key not in (*put_back, "users")} | (
        {"users": kept_users} if kept_users else {}
    )
    wanted = dict(linux.wanted_files(desired, host))
    # The tmpfiles.d rule is only a precaution. Write it together with other changes, but never as the only change.
    others = files.differing({path: text for path, text in wanted.items() if path != linux.TMPFILES}, host)
    is_unneeded = not (mode or folder.strict_at_boot() or ((others or sysctls.writes) and not folder.rules))
    if linux.keeps_temp_folder(desired) and is_unneeded:
        del wanted[linux.TMPFILES]
    marker = linux.open_until_boot_file(desired, host)
    group_files, runs_program, group_leftovers = group.plan(desired, host)
    return {
        "files": files.changes({**_record(found), **marker, **wanted, **group_files}, host),
        "group_rights": runs_program,
        "sysctl": sysctls.writes,
        "temp_folder": {"owner": folder.owner, "mode": mode}
        if mode and int(mode, 8) != folder.mode
        else None,
        "start_files": start_files.changes(desired, host),
        "initramfs": modprobe.initramfs_to_rebuild(linux.SETTINGS, desired, host),
        "last_files": files.to_file_changes(
            {**(_record(kept) if kept != found else {}), **group_leftovers}, host
        ),
    }


def undo(desired: Desired, host: Host) -> Undo:
    planned, folder = plan(desired, host), host.read(TempFolder)
    written = {write.partition("=")[0] for write in planned["sysctl"]}
    commands = [
        Command(("sysctl", "--write", f"{setting.name}={setting.now(host)}"))
        for setting in _SYSCTLS
        if setting.name in written
    ]
    if planned["temp_folder"]:
        # chmod may fail, because a reboot removes the folder.
        commands.append(Command(tuple(_chmod_command(folder, f"{folder.mode:04o}")), may_fail=True))
    if planned["group_rights"]:
        commands.append(Command(group.inline_program_command()))
    return Undo(files=tuple(row["path"] for row in planned["start_files"]), commands=tuple(commands))
