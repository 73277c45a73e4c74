"""For `debuglab connect`: whose login it is, and what the target says when there is no survey to read."""

import getpass
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.module_utils import process
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.link import Link
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions.evidence import Tool

_SECONDS = 30
_MARK = "debuglab-found"
# A login that is not interactive often lacks the toolkit on its PATH, so the usual folders follow.
_FIND = (
    'for s in "$(command -v cuda-gdbserver)" "$HOME"/.local/share/debuglab/cuda/bin/cuda-gdbserver '
    "/opt/debuglab/cuda/bin/cuda-gdbserver "
    "/usr/local/cuda/bin/cuda-gdbserver /opt/cuda/bin/cuda-gdbserver /usr/local/cuda-*/bin/cuda-gdbserver; "
    f'do [ -x "$s" ] && echo "{_MARK} $s" && exec "${{s%server}}" --version; done; echo {_MARK}'
)


def own_link(link: Link, user: str | None) -> Link:
    """A survey holds the account that Ansible used. It is this person's only by their name, or by their key."""
    key = Path(link.key_file).expanduser() if link.key_file else None
    has_key = bool(key and os.access(key, os.R_OK) and key.stat().st_uid == os.geteuid())
    address = link.address.rpartition("@")[2]
    if user in (None, link.user) and (has_key or link.user == (user or getpass.getuser())):
        return replace(link, address=address, key_file=link.key_file if has_key else None)
    return replace(link, address=address, user=user, key_file=None)


def ask_target(ssh: Sequence[str]) -> tuple[str, Tool]:
    """Its cuda-gdbserver, and the cuda-gdb beside it, which gives the release."""
    argv = [ssh[0], "-oBatchMode=yes", *ssh[1:], "sh -c '" + _FIND + "'"]
    output = process.run(argv, _SECONDS, os.environ)[1]
    __, is_in, rest = output.partition(_MARK)
    if not is_in:
        raise UserError(
            f"ssh could not log in without asking: {' '.join(output.split())[-200:] or 'no answer'}."
        )
    server, __, version = rest.partition("\n")
    if not (server := server.strip()):
        raise UserError("it has no cuda-gdbserver on its PATH or in the usual folders.")
    return server, Tool.parse({"path": server.removesuffix("server"), "rc": 0, "output": version})
