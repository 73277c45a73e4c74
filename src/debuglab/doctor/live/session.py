"""Start cuda-gdb with the user's environment and current folder."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.module_utils import process
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.bench import tidying_debugger_folder
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.debugger import Debugger
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.mi import (
    DebuggerGone,
    Record,
    Session,
    quoted,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.causes import find_cause
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from ..discovery import local_debugger


def find_debugger(named: str | None) -> str:
    tool = local_debugger(named, None)
    if tool is None:
        install = "`ansible-playbook debuglab.cuda.provision` installs it, and does not need root"
        raise UserError(f"{named} is not a program" if named else f"this machine has no cuda-gdb; {install}")
    if not tool.version:
        raise UserError(
            f"{tool.path} does not work. {advice(process.run([tool.path, '--version'], 20).output)}"
        )
    return tool.path


def advice(said: str) -> str:
    cause = find_cause(said)
    last_lines = " ".join(said.strip().splitlines()[-3:])[-300:] or "nothing"
    return f"{cause.meaning} {cause.remedy}" if cause else f"cuda-gdb printed: {last_lines}"


def console(debugger: Debugger, command: str) -> Record:
    return debugger.session.ask(f"-interpreter-exec console {quoted(command)}")


@contextmanager
def debugging(
    tool: str, arguments: Sequence[str], seconds: float, cwd: Path | None = None
) -> Iterator[Debugger]:
    # cuda-gdb looks for cuobjdump and nvdisasm on the PATH. It quotes the program's arguments for sh, so SHELL must
    # be sh.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(tool).parent)])
    with tidying_debugger_folder(None):
        started = subprocess.Popen(
            [tool, "-nx", "-q", "--interpreter=mi", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=cwd,
            env={**os.environ, "PATH": path, "SHELL": "/bin/sh"},
            start_new_session=True,
        )
        debugger = Debugger(Session(started, seconds))
        try:
            yield debugger
            debugger.leave()
        except DebuggerGone:
            raise UserError(f"cuda-gdb exited unexpectedly. {advice(debugger.said)}") from None
        finally:
            process.end(started)
