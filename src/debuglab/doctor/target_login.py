"""Choose the SSH login for `debuglab connect`, and ask the target where its cuda-gdbserver is."""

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
# A non-interactive login often lacks the toolkit on its PATH, so the usual folders are searched too.
_FIND = (
    'for s in "$(command -v cuda-gdbserver)" "$HOME"/.local/share/debuglab/cuda/bin/cuda-gdbserver '
    "/opt/debuglab/cuda/bin/cuda-gdbserver "
    "/usr/local/cuda/bin/cuda-gdbserver /opt/cuda/bin/cuda-gdbserver /usr/local/cuda-*/bin/cuda-gdbserver; "
    f'do [ -x "$s" ] && echo "{_MARK} $s" && exec "${{s%server}}" --version; done; echo {_MARK}'
)


def own_link(link: Link, user: str | None) -> Link:
    """Return the SSH address, account and key with which the current user logs in to the host.

    The saved facts about the host (its survey) include the account that Ansible used. Ansible's account is used
    only if it has the current user's name, or if the current user owns its SSH key.
    """
    key = Path(link.key_file).expanduser() if link.key_file else None
    has_key = bool(key and os.access(key, os.R_OK) and key.stat().st_uid == os.geteuid())
    address = link.address.rpartition("@")[2]
    if user in (None, link.user) and (has_key or link.user == (user or getpass.getuser())):
        return replace(link, address=address, key_file=link.key_file if has_key else None)
    return replace(link, address=address, user=user, key_file=None)


def ask_target(ssh: Sequence[str]) -> tuple[str, Tool]:
    """Return the path of the target's cuda-gdbserver, and the cuda-gdb in the same folder, which reports the CUDA
    release.
    """
    argv = [ssh[0], "-oBatchMode=yes", *ssh[1:], "sh -c '" + _FIND + "'"]
    output = process.run(argv, _SECONDS, os.environ)[1]
    __, is_in, rest = output.partition(_MARK)
    if not is_in:
        raise UserError(
            f"ssh could not log in without a prompt: {' '.join(output.split())[-200:] or 'no answer'}."
        )
    server, __, version = rest.partition("\n")
    if not (server := server.strip()):
        raise UserError("the target has no cuda-gdbserver on its PATH or in the usual folders.")
    return server, Tool.parse({"path": server.removesuffix("server"), "rc": 0, "output": version})
