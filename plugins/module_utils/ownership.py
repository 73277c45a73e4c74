"""Finds the paths that an ordinary user can change.

Root must not follow, run or delete a path that an ordinary user can change.
"""

from __future__ import annotations

import contextlib
import os
import pwd
import stat
from functools import cache
from pathlib import Path
from typing import NamedTuple

_NOBODY = 65534
_MAX_LINKS = 40


class Control(NamedTuple):
    """Describes the first component of a path that a user other than root can change."""

    path: str
    uid: int | None  # the owner, or None if a group or everyone has write access

    @property
    def user(self) -> pwd.struct_passwd:
        """Return the account that should run a program at this path: the path's owner, or else `nobody`.

        A user who replaces the program then gains no privileges.
        """
        with contextlib.suppress(KeyError):
            if self.uid is not None:
                return pwd.getpwuid(self.uid)
        return nobody()

    def __str__(self) -> str:
        if self.uid is None:
            return f"users other than root can write to {self.path}"
        owner = self.user.pw_name if self.user.pw_uid == self.uid else f"uid {self.uid}"
        return f"{self.path} belongs to {owner}"


def nobody(gid: int = _NOBODY) -> pwd.struct_passwd:
    """Return the account `nobody`. Pass `gid` to simulate a member of that group."""
    return pwd.struct_passwd(("nobody", "x", _NOBODY, gid, "", "/nonexistent", "/bin/sh"))


def ordinary_user(name: str | None) -> pwd.struct_passwd | None:
    """Return the unprivileged user that root switches to, to test what ordinary users can do.

    Return None if this process is not root, because no switch is needed then.
    """
    if not is_root():
        return None
    with contextlib.suppress(KeyError):
        if (named := pwd.getpwnam(name or "nobody")).pw_uid != 0:
            return named
    return nobody()


def is_in_group(user: pwd.struct_passwd, gid: int) -> bool:
    return gid in os.getgrouplist(user.pw_name, user.pw_gid)


@cache
def is_root() -> bool:
    """Return True if this process is the real root.

    Root in a user namespace that maps only one uid has no extra privileges, so it does not count.
    """
    with contextlib.suppress(FileNotFoundError):
        if Path("/proc/self/uid_map").read_text().split()[2:] == ["1"]:
            return False
    return os.geteuid() == 0


def control_of(path: str | Path) -> Control | None:
    """Return the first component of the path that a user other than root can change.

    Return None if only root can change the path and its target, or if this process is not root.
    """
    if not is_root():
        return None
    place, ahead, links = Path("/"), list(Path(path).absolute().parts[1:]), 0
    while ahead and links < _MAX_LINKS:
        name = ahead.pop(0)
        entry = place.parent if name == ".." else place / name
        try:
            status = entry.lstat()
        except OSError:
            return None
        if status.st_uid != 0:
            return Control(str(entry), status.st_uid)
        if stat.S_ISLNK(status.st_mode):
            # An absolute link target begins with "/", so the walk restarts at the root folder.
            ahead[:0], links = entry.readlink().parts, links + 1
        elif _is_shared(entry, status, is_parent=bool(ahead)):
            return Control(str(entry), None)
        else:
            place = entry
    return None


def _is_shared(entry: Path, status: os.stat_result, is_parent: bool) -> bool:
    # In a folder with the sticky bit, such as /tmp, users can add entries but can't replace root's entries.
    if is_parent and status.st_mode & stat.S_ISVTX:
        return False
    if status.st_mode & stat.S_IWGRP and (status.st_gid != 0 or _has_access_list(entry)):
        return True
    return bool(status.st_mode & stat.S_IWOTH)


def _has_access_list(entry: Path) -> bool:
    with contextlib.suppress(OSError):
        return "system.posix_acl_access" in os.listxattr(entry)
    return False


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"uid {uid}"
