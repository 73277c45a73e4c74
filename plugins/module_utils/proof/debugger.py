"""Run the proofs (debugger tests) that need cuda-gdb.

Each test function returns a summary and the debugger's transcript, or raises Failure.
"""

from __future__ import annotations

import contextlib
import re
import secrets
from collections.abc import Iterator, Sequence

from ..cause import Cause
from . import program
from .bench import Bench, Failure, fresh_seed, out_of_time
from .mi import DebuggerGone, Lines, Record, Session, readable

_SECONDS_TO_LEAVE = 10
_SKIPPED = Cause(
    "no_device_debug_information",
    "The program ran without stopping in the kernel: it has no device debug information.",
    "Build with -G as well as -g.",
)
_ON_HOST = Cause(
    "focus_on_host",
    "The debugger stopped, but its focus was on the host, not in the kernel.",
    "Build with -G, and check that cuda-gdb is no newer than the driver supports.",
)


class Debugger:
    """A cuda-gdb session that records the current stage of the debugger test, for error reports."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.stage = "start"

    @property
    def transcript(self) -> str:
        return "\n".join(self.session.lines.seen)

    @property
    def said(self) -> str:
        return readable(self.session.lines.seen)

    def failure(self, guess: Cause | None = None) -> Failure:
        failure = Failure(self.stage, self.said, guess)
        failure.transcript = self.transcript
        return failure

    def ask(self, stage: str, command: str) -> Record:
        self.stage = stage
        result = self.session.resume(command) if command.startswith("-exec-") else self.session.ask(command)
        if result.name == "error":
            raise self.failure()
        return result

    def leave(self) -> None:
        """Ask cuda-gdb to exit, so that it releases the GPU."""
        self.session.lines.allow(_SECONDS_TO_LEAVE)
        with contextlib.suppress(DebuggerGone, TimeoutError):
            self.session.ask("-gdb-exit")
            while True:
                self.session.lines.next()

    def expect_value(self, expression: str, expected: int) -> None:
        value = self.ask("read", f"-data-evaluate-expression {expression}").fields.get("value")
        if value != str(expected):
            meaning = f"The debugger read {value} where {expected} must be."
            raise self.failure(Cause("wrong_value", meaning, "Use the cuda-gdb that came with this nvcc."))


def debugging(bench: Bench, arguments: Sequence[str]) -> contextlib.AbstractContextManager[Debugger]:
    # -nx skips the gdbinit files. A setting there, such as break_on_launch, could stop the program elsewhere.
    return session(bench, [bench.tools["cuda-gdb"], "-nx", "-q", "--interpreter=mi", *arguments])


@contextlib.contextmanager
def session(bench: Bench, argv: Sequence[str]) -> Iterator[Debugger]:
    with bench.running("start", argv) as process:
        debugger = Debugger(Session(process, bench.seconds))
        try:
            yield debugger
            debugger.leave()
        except TimeoutError:
            raise out_of_time(debugger.stage, debugger.said, bench.seconds) from None
        except DebuggerGone:
            raise debugger.failure() from None


def inspect_kernel(debugger: Debugger, seed: int, start: str) -> str:
    """Stop in the kernel, switch to a random thread, read its value, and let the program finish."""
    debugger.ask("breakpoint", f"-break-insert -f {program.FILE_NAME}:{program.DEVICE_LINE}")
    stop = debugger.ask("stop", start).fields
    if stop.get("reason") != "breakpoint-hit":
        raise debugger.failure(_SKIPPED if program.result_line(seed) in debugger.said else None)
    if "CudaFocus" not in stop or stop.get("frame", {}).get("line") != str(program.DEVICE_LINE):
        # Without device code, the breakpoint moves to the kernel's host stub. Continue, so that the program prints
        # the error that explains it.
        debugger.ask("stop", "-break-delete")
        debugger.ask("stop", "-exec-continue")
        raise debugger.failure(_ON_HOST)
    lane = 1 + secrets.randbelow(program.LANES - 1)
    thread = f"({lane % program.SIDE},{lane // program.SIDE},0)"
    focus = debugger.ask("switch", f"-cuda-focus-switch thread {thread}").fields.get("CudaFocus", {})
    if focus.get("threadIdx") != thread:
        raise debugger.failure(_ON_HOST)
    value = program.value_in_lane(seed, lane)
    debugger.expect_value("value", value)
    debugger.ask("result", "-break-delete")
    if debugger.ask("result", "-exec-continue").fields.get("reason") != "exited-normally":
        raise debugger.failure()
    return f"stopped in thread {thread} and read {value}"


def run_to_kernel(debugger: Debugger, seed: int) -> tuple[str, str]:
    seen = inspect_kernel(debugger, seed, "-exec-run")
    if program.result_line(seed) not in debugger.said:
        raise debugger.failure()
    return seen, debugger.transcript


def breakpoint_in_kernel(bench: Bench, binary: str) -> tuple[str, str]:
    seed = fresh_seed()
    with debugging(bench, ["--args", binary, "run", str(seed)]) as debugger:
        return run_to_kernel(debugger, seed)


def stop_on_host(debugger: Debugger, seed: int, start: str) -> str:
    debugger.ask("breakpoint", f"-break-insert {program.FILE_NAME}:{program.HOST_LINE}")
    if debugger.ask("stop", start).fields.get("reason") != "breakpoint-hit":
        raise debugger.failure()
    debugger.expect_value("seed", seed)
    return f"stopped on the host and read {seed}"


def breakpoint_on_host(bench: Bench, binary: str) -> tuple[str, str]:
    """Stop at a breakpoint in host code, which is the only debugger test that works without a GPU."""
    seed = fresh_seed()
    with debugging(bench, ["--args", binary, "run", str(seed)]) as debugger:
        seen = stop_on_host(debugger, seed, "-exec-run")
    return seen, debugger.transcript


def attach(bench: Bench, binary: str) -> tuple[str, str]:
    seed = fresh_seed()
    with bench.running("start", [binary, "wait", str(seed)]) as target:
        lines = Lines(target, bench.seconds)
        try:
            while lines.next() != "proof: waiting":
                pass
        except TimeoutError:
            raise out_of_time("start", "\n".join(lines.seen), bench.seconds) from None
        except DebuggerGone:
            raise Failure("start", "\n".join(lines.seen)) from None
        # Use batch mode, because cuda-gdb 13.0 crashes when it attaches in GDB/MI mode.
        commands = ("cuda thread (0,0,0)", "cuda kernel block thread", "print seed", "detach")
        options = [word for command in commands for word in ("-ex", command)]
        __, output = bench.run(
            "attach", bench.tools["cuda-gdb"], "-nx", "-batch", "-p", str(target.pid), *options
        )
    return read_attach(output, seed), output


def read_attach(output: str, seed: int) -> str:
    # The host code also has a variable `seed`, so check that the debugger's focus is on the GPU.
    if not re.search(r"^kernel \d+, block \(0,0,0\), thread \(0,0,0\)", output, re.MULTILINE):
        raise Failure("attach", output, _ON_HOST if "$1 = " in output else None)
    if f"$1 = {seed}\n" not in output:
        raise Failure("read", output)
    return f"attached to a running kernel and read {seed}"
