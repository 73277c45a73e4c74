"""Who may read the GPUs' counters. The kernel is asked, as a member of the group and as somebody else."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import shutil
from typing import Any

from .. import profiling_rights as rights
from ..ownership import is_in_group, is_root, nobody
from ..process import run, search_path
from ..state import read_record
from .context import Context
from .files import text_of


def group_rights(context: Context) -> dict[str, Any]:
    """With no group named, the one that was granted earlier, so that a snapshot finds it."""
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
    return found


def _refusal(context: Context, user: pwd.struct_passwd) -> str:
    """Why this user can't get the right. Nothing if they can."""
    if node := rights.device_node():
        rc, output = run(["/bin/sh", "-c", ': <"$1"', "sh", str(node)], context.timeout, user=user)
        return "" if rc == 0 else f"{node}: {output.strip().rpartition(': ')[2]}"
    rc, output = run([str(rights.LAUNCHER), "cat", "/proc/self/status"], context.timeout, user=user)
    if not (held := re.search(r"(?m)^CapEff:\s*(\w+)", output)):
        return output.strip()[-200:] or "no answer"
    return "" if int(held[1], 16) >> rights.CAP_PERFMON & 1 else f"{rights.LAUNCHER} gives no CAP_PERFMON"
