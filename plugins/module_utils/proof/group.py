"""Prove that only one group can profile: a member must succeed, and a user outside the group must be refused."""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Sequence

from ..cause import Cause
from ..ownership import is_in_group, nobody
from . import analysers
from .bench import Bench, Failure, NoSuchUser, certain_failure, set_up
from .results import COUNTERS_NOT_REACHED


class Untried(Exception):
    """The test could not show whether another user may read the counters."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


def member(group: str, user: pwd.struct_passwd | None) -> pwd.struct_passwd | None:
    """Return the group member that runs the debugger test when debuglab runs as root.

    debuglab adds `group` only to a test process that runs as `nobody`. A real user must already be a member.
    """
    if os.geteuid() != 0:
        return None
    try:
        gid = grp.getgrnam(group).gr_gid
    except KeyError:
        gid = 0
    if not gid:
        raise NoSuchUser(
            f"{group} is not a group of non-root users on this host. Correct debug_access_group."
        )
    if user and not is_in_group(user, gid):
        raise NoSuchUser(
            f"{user.pw_name} is no member of {group}. Set verify_user to a member of that group."
        )
    return user or nobody(gid)


def others_refused(bench: Bench, flags: Sequence[str]) -> tuple[str, str]:
    if os.geteuid() != 0:
        raise Untried("only root can try it as another user")
    with set_up(bench.tools, nobody(), bench.seconds) as outsider:
        try:
            __, output = analysers.counters(outsider._replace(visible=bench.visible), outsider.build(flags))
        except Failure as failure:
            if "ERR_NVGPUCTRPERM" in failure.output:
                return "the driver refused a user outside the group", failure.transcript
            raise Untried(f"{COUNTERS_NOT_REACHED}: {failure.cause.meaning}", failure.output) from None
    meaning = f"A user outside {bench.group} read a counter."
    raise certain_failure(
        "profile", output, Cause("counters_open", meaning, "See the finding access.others_refused.")
    )
