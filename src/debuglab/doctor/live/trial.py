"""Run the user's program under cuda-gdb until it exits or faults, and record what happens."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ansible_collections.debuglab.cuda.plugins.module_utils.proof.debugger import Debugger
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.mi import (
    DebuggerGone,
    parse_record,
    quoted,
    readable,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError

from .program_output import ProgramOutput
from .session import console, debugging
from .stops import Frame, Stop, read_fault, read_stop

# Each stop takes about 0.1 s, and a framework such as PyTorch launches thousands of its own kernels.
MAX_LAUNCHES = 100
_MAX_HOST_STOPS = 200
_FATAL_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")


class Location(NamedTuple):
    file: str
    line: int

    @classmethod
    def of(cls, written: str, line: int) -> "Location":
        """Normalize the path. gdb matches the end of a path, so it does not accept ./ or ../ at the start."""
        file = os.path.normpath(written)
        return cls(os.path.abspath(file) if file.startswith("../") else file, line)  # noqa: PTH100 (links are kept)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass
class Trial:
    location: Location | None
    stop: Stop | None = None
    fault: Stop | None = None
    host_stop: Frame | None = None
    host_stops: int = 0
    # The kernels without debug information that ran before the stop.
    launched: list[str] = field(default_factory=list)
    exit_code: int | None = None
    signal: str | None = None
    crash: Frame | None = None  # The frame in which the host code got a fatal signal.
    cut_short: str | None = None  # The reason why debuglab ended the program.
    refusal: str | None = None  # The reason why the debugger could not continue.
    files: list[Path] = field(default_factory=list)  # The program and the libraries that it loaded.
    has_children: bool = False
    said: str = ""  # The output of the program and of the debugger.

    @property
    def gave_up(self) -> bool:
        return len(self.launched) >= MAX_LAUNCHES or self.host_stops >= _MAX_HOST_STOPS


def run_trial(tool: str, command: Sequence[str], location: Location | None, seconds: float) -> Trial:
    program = shutil.which(command[0])
    if program is None:
        here = f" Did you mean ./{command[0]}?" if os.access(command[0], os.X_OK) else ""
        raise UserError(f"{command[0]} is not a program that can be run.{here}")
    with Path(program).open("rb") as stream:
        # gdb can't start a script, but it can start env and follow it into the script's interpreter.
        argv = (
            [program, *command[1:]]
            if stream.read(4) == b"\x7fELF"
            else ["/usr/bin/env", program, *command[1:]]
        )
    trial = Trial(location, files=[Path(program)])
    with ProgramOutput() as output, debugging(tool, ["--args", *argv], seconds) as debugger:
        start = 0
        try:
            console(debugger, f"set exec-wrapper {output.wrapper()}")
            _set_breakpoint(debugger, location)
            start = len(debugger.session.lines.seen)
            follow(debugger, trial)
        except TimeoutError:
            trial.cut_short = f"the program was still running after {seconds:g} s"
        except DebuggerGone:
            trial.refusal = "it exited before the program did"
        except KeyboardInterrupt:
            trial.cut_short = "you stopped the program"
        if trial.cut_short:
            debugger.session.interrupt()
        note_events(trial, debugger.session.lines.seen[start:])
    trial.said += output.text
    return trial


def _set_breakpoint(debugger: Debugger, location: Location | None) -> None:
    # The breakpoint is pending (-f), because a kernel in a library, such as a Python extension, is not loaded yet.
    command = "-gdb-set cuda break_on_launch application"
    if location:
        command = f"-break-insert -f --source {quoted(location.file)} --line {location.line}"
    if (answer := debugger.session.ask(command)).name == "error":
        raise UserError(f"cuda-gdb can't set the breakpoint: {answer.fields.get('msg')}")


def follow(debugger: Debugger, trial: Trial) -> None:
    command = "-exec-run"
    while True:
        record = debugger.session.resume(command)
        if record.name == "error":
            trial.refusal = " ".join(str(record.fields.get("msg")).split())
            return
        command, event = "-exec-continue", record.fields
        reason, signal = event.get("reason", ""), event.get("signal-name", "")
        if reason.startswith("exited"):
            # The machine interface gives the code in octal.
            trial.exit_code, trial.signal = (
                None if signal else int(event.get("exit-code", "0"), 8),
                signal or None,
            )
            return
        if signal.startswith("CUDA_EXCEPTION") or (signal == "SIGTRAP" and "CudaFocus" in event):
            trial.fault = read_fault(debugger, event.get("signal-meaning"))
            return
        if signal in _FATAL_SIGNALS:
            trial.crash = Frame.parse(event.get("frame", {}))
        elif reason == "breakpoint-hit":
            _at_breakpoint(debugger, trial, event)


def _at_breakpoint(debugger: Debugger, trial: Trial, event: dict[str, Any]) -> None:
    frame = Frame.parse(event.get("frame", {}))
    if "CudaFocus" not in event:
        # Keep the breakpoint. A __host__ __device__ function may run the same line on the GPU later.
        trial.host_stop, trial.host_stops = trial.host_stop or frame, trial.host_stops + 1
    elif frame.file or trial.location:
        trial.stop = trial.stop or read_stop(debugger)
    else:
        trial.launched.append(frame.function)
    if trial.stop or trial.gave_up:
        debugger.session.ask("-break-delete" if trial.location else "-gdb-set cuda break_on_launch none")


def note_events(trial: Trial, lines: list[str]) -> None:
    trial.said = readable(lines)
    records = filter(None, map(parse_record, lines))
    libraries = [record.fields["host-name"] for record in records if record.name == "library-loaded"]
    programs = re.findall(r"^process \d+ is executing new program: (.+)", trial.said, re.MULTILINE)
    trial.files = list(dict.fromkeys([*trial.files, *map(Path, programs + libraries)]))
    trial.has_children = bool(re.search(r"Detaching after v?fork from child", trial.said))
