"""Prove remote debugging: the local cuda-gdb stops in a kernel on another machine, through cuda-gdbserver and SSH."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any

from ..cause import Cause
from . import program
from .bench import Bench, Failure, fresh_seed, out_of_time
from .debugger import debugging, inspect_kernel, stop_on_host
from .mi import DebuggerGone, Lines

# The script removes its folder when standard input closes, which also happens if the connection is lost.
_BUILD = """set -e
folder=$(mktemp -d "${{TMPDIR:-/tmp}}/debuglab-proof-XXXXXX")
trap 'rm -rf "$folder"' EXIT
trap exit HUP PIPE TERM
cd "$folder"
PATH=$PATH:/usr/local/nvidia/bin:/usr/lib/wsl/lib
{prepare}
printf %s {source} > {file}
{nvcc} -g -G $architecture -o proof {file}
echo "ready $folder"
cat > /dev/null
"""
_ON_GPU = """ask() {{ nvidia-smi -i {uuid} "$1" --format=csv,noheader; }}
if ask --query-compute-apps=pid | grep -q '^[0-9]'; then echo taken; exit; fi
architecture=$(ask --query-gpu=compute_cap | sed -n 's/^\\([0-9]*\\)\\.\\([0-9]\\)$/-arch=sm_\\1\\2/p')
"""
_TAKEN = Cause(
    "gpu_taken",
    "A job has taken the GPU since it was surveyed.",
    "Run the playbook again when the GPU is idle.",
)


class RemoteProof:
    def __init__(self, bench: Bench, options: Mapping[str, Any]) -> None:
        self._bench, self._options = bench, options
        # The proof runs with an almost empty environment, so pass on the variables that ssh needs to log in.
        agent = [
            f"{name}={os.environ[name]}" for name in ("SSH_AUTH_SOCK", "KRB5CCNAME") if name in os.environ
        ]
        self._ssh = ["env", *agent, *options["ssh"]]

    def run(self) -> tuple[str, str]:
        """Run the proof. If no GPU is given, stop in the target's host code instead."""
        gpu, seed = self._options["gpu"], fresh_seed()
        with self._started("build", self._build_script(), r"ready (.*)|taken") as built:
            if not built[1]:
                raise Failure("build", "", _TAKEN)
            with self._server(built[1], seed) as destination, debugging(self._bench, []) as debugger:
                debugger.ask("connect", f"-target-select remote {destination}")
                seen = (inspect_kernel if gpu else stop_on_host)(debugger, seed, "-exec-continue")
        return seen, debugger.transcript

    def _build_script(self) -> str:
        options, quote = self._options, shlex.quote
        prepare = _ON_GPU.format(uuid=quote(options["gpu"])) if options["gpu"] else "architecture=\n"
        prepare += f". {quote(options['shell_file'])}" if options["shell_file"] else ""
        source, nvcc = quote(program.SOURCE), quote(options["nvcc"])
        return _BUILD.format(prepare=prepare, source=source, file=program.FILE_NAME, nvcc=nvcc)

    @contextlib.contextmanager
    def _server(self, folder: str, seed: int) -> Iterator[str]:
        """Start cuda-gdbserver, and yield the argument for gdb's `target remote`."""
        options, port = self._options, self._options["port"]
        # Set TMPDIR, so that the server's temporary files are removed with the folder.
        settings = [f"CUDA_VISIBLE_DEVICES={options['gpu'] or ''}", f"TMPDIR={folder}"]
        channel = ["--once", f":{port}" if port else "-"]
        command = shlex.join(
            ["env", *settings, options["server"], *channel, f"{folder}/proof", "run", str(seed)]
        )
        if not port:
            # Send standard error to a file. Otherwise gdb polls it for every byte that it reads, which is slow.
            log = self._bench.folder / "server.log"
            log.touch()
            try:
                yield f"| exec {shlex.join([*self._ssh, f'exec {command}'])} 2> {log.name}"
            except Failure as failure:
                said = log.read_text(errors="replace")
                # The server's errors come first, because they are the cause of the debugger's errors.
                failure.output = f"{said}\n{failure.output}"
                failure.transcript += f"\n{said}"
                raise
            return
        # If the debugger never connects, the server would wait forever. So kill it when this SSH connection closes.
        with self._started(
            "connect", f"{command} & cat > /dev/null; kill $! 2> /dev/null", "Listening on port .*"
        ):
            address = options["address"]
            yield f"[{address}]:{port}" if ":" in address else f"{address}:{port}"

    @contextlib.contextmanager
    def _started(self, stage: str, script: str, sign: str) -> Iterator[re.Match[str]]:
        with self._bench.running(stage, [*self._ssh, shlex.join(["sh", "-c", script])]) as session:
            lines = Lines(session, self._bench.seconds)
            try:
                while not (found := re.fullmatch(sign, lines.next())):
                    pass
            except TimeoutError:
                raise out_of_time(stage, "\n".join(lines.seen), self._bench.seconds) from None
            except DebuggerGone:
                raise Failure(stage, "\n".join(lines.seen)) from None
            try:
                yield found
            finally:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    session.communicate(timeout=5)
