"""Reads what an ordinary user needs to debug: cuda-gdb's temporary folder and its start-up files."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import shutil
import stat
from pathlib import Path
from typing import Any

from .. import records, state
from ..conda_folder import Folder
from ..marks import Block
from ..ownership import is_root
from ..process import read_as, run, search_path
from .context import Context
from .files import config_files, text_of

_TEMP_FOLDER = Path("/tmp/cuda-dbg")
_SETTING = r"(?m)^set cuda \w+ [\w.-]+"
_DEFINITION = re.compile(r"(?ms)^[ \t]*(?:define|document)\s.*?(?:^end\b|\Z)")
_SETTING_OR_SOURCE = re.compile(r"(?m)^[ \t]*(?:set[ \t]+cuda[ \t]+(\w+)[ \t]*([\w.-]*)|source[ \t]+(\S+))")
_MAX_SOURCED_FILES, _MAX_SETTINGS, _TEST_SECONDS = 8, 200, 10


def temp_folder(context: Context) -> dict[str, Any]:
    rules = [
        {"file": str(file), "type": kind, "mode": mode}
        for file in config_files(
            f"{root}/tmpfiles.d" for root in ("/etc", "/run", "/usr/local/lib", "/usr/lib")
        )
        for kind, mode in re.findall(
            rf"(?m)^([dDvqQzZ])\S*\s+{_TEMP_FOLDER}/?(?:[ \t]+(\S+)|$)", text_of(file)
        )
    ]
    if not os.path.lexists(_TEMP_FOLDER):
        return {"exists": False, "rules": rules}
    status = _TEMP_FOLDER.lstat()
    return {
        "exists": True,
        "rules": rules,
        "is_folder": stat.S_ISDIR(status.st_mode),
        "mode": stat.S_IMODE(status.st_mode),
        "owner": status.st_uid,
    }


def debugger_users(context: Context) -> dict[str, Any]:
    """Return the cuda-gdb settings and groups of the requested users, and of users that debuglab set up earlier."""
    record = state.read_record(Path(records.ACCESS.path)) or {}
    return {"users": {name: _user(name) for name in {*context.options["users"], *record.get("users", [])}}}


def _user(name: str) -> dict[str, Any] | None:
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        return None
    file = Path(account.pw_dir, ".cuda-gdbinit")
    try:
        groups = [grp.getgrgid(group).gr_name for group in os.getgrouplist(name, account.pw_gid)]
    except KeyError:
        groups = []
    # Read the file as its user, because it may be a link to any file. Only the `set cuda` lines leave the host.
    is_seen = is_root() or os.access(account.pw_dir, os.X_OK)
    text = read_as(account if is_root() else None, file) if is_seen else None
    return {
        "file": str(file),
        "settings": None if text is None else re.findall(_SETTING, "\n".join(Block().lines_in(text))),
        "all_settings": _all_settings(account, text or "", set())[-_MAX_SETTINGS:],
        "is_read_only": bool(text) and is_root() and not _may_write(account, file),
        "groups": groups,
        "is_odd": text is None and (is_root() or account.pw_uid == os.geteuid()),
    }


def _all_settings(account: pwd.struct_passwd, text: str, sourced: set[Path]) -> list[str]:
    """Return each `set cuda` setting in the text and in the files that it sources, in order, as "name value".

    This function parses the files itself, because cuda-gdb would also run their other commands.
    """
    found = []
    for name, value, source in _SETTING_OR_SOURCE.findall(_DEFINITION.sub("", text)):
        file = Path(account.pw_dir, source.removeprefix("~/").replace("\0", ""))
        if name:
            found.append(f"{name} {value}".lower()[:100])
        elif file.suffix != ".py" and file not in sourced and len(sourced) < _MAX_SOURCED_FILES:
            sourced.add(file)
            found += _all_settings(account, read_as(account if is_root() else None, file) or "", sourced)
    return found


def _may_write(account: pwd.struct_passwd, file: Path) -> bool:
    # lstat can fail, because root may have no access to a home folder on NFS.
    with contextlib.suppress(OSError):
        if stat.S_ISREG((status := file.lstat()).st_mode) and status.st_uid == account.pw_uid:
            return True
    return run(["test", "-w", str(file)], _TEST_SECONDS, user=account).rc == 0


def debugger_settings(context: Context) -> dict[str, Any]:
    """Try each requested setting in each installed cuda-gdb, and return the answers.

    GDB's machine interface (MI) is used, because its output separates errors from other messages.
    """
    settings, options = context.options["debugger_settings"], context.options
    if not settings:
        return {"answers": {}}
    folders = [*Path("/usr/local").glob("cuda-*"), Path("/opt/cuda"), Folder.at(options["prefix"]).path]
    folders += [Path(options["toolkit_path"])] if options["toolkit_path"] else []
    paths = [str(folder / "bin/cuda-gdb") for folder in folders if (folder / "bin/cuda-gdb").exists()]
    paths += filter(None, [shutil.which("cuda-gdb", path=search_path())])
    commands = [f'--eval-command=interpreter-exec mi "set cuda {setting}"' for setting in settings]
    commands.append("--eval-command=help set cuda")
    answers = {}
    for path in {os.path.realpath(path): path for path in paths}.values():
        output = context.run_tool(path, "--nx", "--batch", *commands)[0].output
        answers[path] = {
            "results": dict(zip(settings, re.findall(r"(?m)^\^(done|error.*)", output))),
            "names": re.findall(r"(?m)^set cuda (\w+) --", output),
        }
    return {"answers": answers}
