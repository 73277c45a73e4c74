"""Finds out who may read the GPUs' performance counters.

Access is tested as a member of the profiling group, and as a user outside that group.
"""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import shutil
import struct
from collections.abc import Iterator
from typing import Any

from .. import profiling_rights as rights
from ..ownership import is_in_group, is_root, nobody
from ..process import run, search_path
from ..state import read_record
from .context import Context
from .files import text_of

_ACL_USER, _ACL_GROUP = 0x02, 0x08


def group_rights(context: Context) -> dict[str, Any]:
    """Test whether the requested group, and no one else, may read the GPUs' performance counters.

    If no group is requested, test the group that debuglab set up earlier, so that a snapshot of the host includes it.
    """
    name = context.options.get("group") or (read_record(rights.SETTINGS) or {}).get("group")
    has_helper = os.path.lexists(rights.HELPER)
    found: dict[str, Any] = {"group": name, "has_helper": has_helper}
    try:
        gid = grp.getgrnam(name).gr_gid if name else None
    except (KeyError, ValueError):
        gid = None
    if gid is None:
        return found
    found.update(gid=gid, means=rights.means(), node_is_reset=rights.node_is_reset())
    if (node := rights.device_node()) and not node.exists():
        found["lacks_modprobe"] = not shutil.which("nvidia-modprobe", path=search_path())
    with contextlib.suppress(PermissionError):
        found["has_launcher"] = text_of(rights.LAUNCHER) == rights.LAUNCHER_TEXT
    with contextlib.suppress(KeyError):
        found["user_is_member"] = is_in_group(pwd.getpwnam(context.options.get("user") or ""), gid)
    if is_root() and gid:
        found.update(member=_refusal(context, nobody(gid)), other=_refusal(context, nobody()))
        found["also_open_to"] = [name for name, user in _listed_others(gid) if not _refusal(context, user)]
    return found


def _listed_others(gid: int) -> Iterator[tuple[str, pwd.struct_passwd]]:
    """Yield a test account for each entry in the ACL that grants profiling, except the group and its members."""
    try:
        # The attribute has a version number, then a tag, permissions and an id for each entry
        # (linux/posix_acl_xattr.h).
        listed = os.getxattr(rights.device_node() or rights.HELPER, "system.posix_acl_access")[4:]
    except OSError:
        return
    for tag, __, number in struct.iter_unpack("<HHI", listed):
        if tag == _ACL_GROUP and number not in (0, gid):
            yield f"the group {number}", nobody(number)
        elif tag == _ACL_USER and number:
            with contextlib.suppress(KeyError):
                if not is_in_group(user := pwd.getpwuid(number), gid):
                    yield f"the user {user.pw_name}", user


def _refusal(context: Context, user: pwd.struct_passwd) -> str:
    """Return the reason why this user can't read the GPUs' performance counters, or "" if the user can."""
    if node := rights.device_node():
        rc, output = run(["/bin/sh", "-c", ': <"$1"', "sh", str(node)], context.timeout, user=user)
        return "" if rc == 0 else f"{node}: {output.strip().rpartition(': ')[2]}"
    rc, output = run([str(rights.LAUNCHER), "cat", "/proc/self/status"], context.timeout, user=user)
    if not (held := re.search(r"(?m)^CapEff:\s*(\w+)", output)):
        return output.strip()[-200:] or "no answer"
    return "" if int(held[1], 16) >> rights.CAP_PERFMON & 1 else f"{rights.LAUNCHER} gives no CAP_PERFMON"
