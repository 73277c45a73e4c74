"""Turn a run under cuda-gdb into findings.

The findings say whether the breakpoint was hit in a kernel, and if not, why.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.causes import Cause, explain
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import Status

from ..binary.images import Level
from ..binary.judgement import architectures, stale
from ..diagnosis import Diagnosis, Examination, Place, diagnose, join_names
from ..machine_evidence import Machine
from ..target import Target
from .loaded_binaries import LoadedBinary, find_loaded_binary, find_source, kernels_in
from .stops import Stop, fault_found
from .trial import MAX_LAUNCHES, Location, Trial

_ID = "try.breakpoint"
_ASSERTION = re.compile(
    r"^(.{1,999}?):(\d+): .{0,4000}?block: \[[\d,]+\], thread: \[[\d,]+\] Assertion", re.MULTILINE
)
_KNOWN_ASSERTS = ("index_out_of_range", "label_out_of_range")
_UNSEEN_FAULT = (
    "If an optimized kernel ends with an out-of-bounds write, cuda-gdb may not report it, and may hide it from the "
    "program. To find an out-of-bounds write, run `compute-sanitizer COMMAND`, or build with -G."
)
_NO_KERNEL_REMEDY = (
    "Check the program's arguments. If a child process launches the kernels, run `debuglab try` with the "
    "command of that child process."
)
_ADD_G = (
    "Compile the file with -g -G. Run `debuglab doctor` on the project's folder to see where to add -g -G."
)
_ADD_G_TO_EXTENSION = (
    'Add "-g", "-G" to the "nvcc" list of extra_compile_args in setup.py (for load(), to extra_cuda_cflags), '
    "delete the build folder, and install the extension again."
)


def _cause_in(said: str) -> Cause | None:
    for explanation in explain(said):
        if not explanation.entries[0].minor:
            ranked = Machine(is_origin=True).ranked(explanation.entries)
            return explanation._replace(entries=tuple(entry for entry, __ in ranked)).as_cause()
    return None


class Verdict:
    def __init__(self, trial: Trial, target: Target) -> None:
        self.trial, self.target = trial, target
        self.cause = _cause_in(trial.said)
        self.notes: list[str] = []
        self.source: Path | None = None
        self.binary: LoadedBinary | None = None
        if written := (trial.stop and trial.stop.file) or (trial.location and trial.location.file):
            self.source = find_source(written)
            numbers = [gpu.number for gpu in target.gpus]
            self.binary = find_loaded_binary(trial.files, written, kernels_in(self.source), numbers)

    def examination(self) -> Examination:
        trial = self.trial
        found = [
            *(self._stopped(trial.stop) if trial.stop else [self._missed()]),
            *self._build(),
            self._ending(),
        ]
        details = {
            "stop": trial.stop and trial.stop.to_json(),
            "fault": trial.fault and trial.fault.to_json(),
            "exit_code": trial.exit_code,
        }
        return Examination(found, details, self.notes)

    def _add_g(self) -> str:
        is_python = any("python" in file.name for file in self.trial.files)
        return _ADD_G_TO_EXTENSION if is_python and self.binary and ".so" in self.binary.path.name else _ADD_G

    def _stopped(self, stop: Stop) -> Iterator[Diagnosis]:
        values = join_names(f"{name} = {value}" for name, value in stop.variables.items())
        yield diagnose(_ID, Status.OK, f"stopped in {stop.words}" + (f"; {values}" if values else ""))
        if (asked := self.trial.location) and stop.line != asked.line:
            self.notes.append(
                f"Line {asked.line} has no device code, so the debugger stopped at line {stop.line}."
            )
        if self.binary and self.binary.level is Level.LINES:
            found = f"{self.binary.path.name} has line information only"
            why = "The debugger stops at a breakpoint, but the code is optimized, so it can't show variables."
            yield diagnose(
                "binary.device_debug", Status.BLOCKED, found, stop.place, why=why, remedy=self._add_g()
            )

    def _build(self) -> Iterator[Diagnosis]:
        if binary := self.binary:
            judged = [
                *architectures(binary.path, binary.modules, self.target),
                *stale(binary.path, binary.modules, []),
            ]
            yield from (one for one in judged if one.finding.status is not Status.OK)

    def _miss(self, found: str, why: str, remedy: str, status: Status = Status.BLOCKED) -> Diagnosis:
        location = self.trial.location
        place = Place(self.source.absolute(), location.line) if self.source and location else None
        return diagnose(_ID, status, found, place, why=why, remedy=remedy)

    def _missed(self) -> Diagnosis:
        """Return the reason why the breakpoint was not hit.

        First test the reasons that the compiled program or library proves, such as a build without -G.
        """
        trial, binary, location = self.trial, self.binary, self.trial.location
        if location and trial.host_stop and trial.host_stop.line == location.line:
            found = f"the program stopped on the host, in {trial.host_stop.function}, and never on the GPU"
            return self._miss(
                found, f"{location} ran as host code.", "Choose a line in the body of a kernel."
            )
        if location and binary and binary.level is Level.NONE:
            found = f"never hit: in {binary.path.name}, {location.file} was built without -G"
            return self._miss(found, "Without -G a breakpoint in a kernel is never hit.", self._add_g())
        if trial.launched:
            return self._only_without_source()
        if trial.fault:
            found = "the GPU faulted before the breakpoint was reached"
            return self._miss(
                found, "No kernel runs after a fault.", "Correct the fault first.", Status.UNKNOWN
            )
        if trial.cut_short:
            found = f"not reached when the run ended: {trial.cut_short}"
            return self._miss(
                found,
                "The program may reach the breakpoint later.",
                "Let the program run longer, or use a smaller input.",
                Status.UNKNOWN,
            )
        if trial.exit_code != 0 or trial.refusal:
            found = "the run failed before the breakpoint was reached"
            return self._miss(
                found,
                "The next finding says how the program ended.",
                "Correct that failure first.",
                Status.UNKNOWN,
            )
        if self.cause:
            return self._miss(
                "never hit, and the run reported an error", self.cause.meaning, self.cause.remedy
            )
        if not any(file.name.startswith("libcuda.so") for file in trial.files):
            return self._without_cuda()
        if location is None:
            return self._miss(
                "the program launched no kernel",
                "The program loaded CUDA, but ran no code on the GPU.",
                _NO_KERNEL_REMEDY,
            )
        return self._not_reached(location, binary) if binary else self._not_loaded(location)

    def _only_without_source(self) -> Diagnosis:
        names = join_names(self.trial.launched)
        if self.trial.gave_up or self.trial.cut_short:
            found = f"none of the first {len(self.trial.launched)} launches has debug information: {names}"
            why = f"debuglab checks only the first {MAX_LAUNCHES} kernel launches, and your own kernel may come later."
            return self._miss(found, why, "Name a line of your kernel with --break.", Status.UNKNOWN)
        found = f"the debugger stopped in {names}, and none of them has debug information"
        why = (
            "Without -G the debugger can't show a kernel's lines or variables. The kernels of libraries are "
            "built without -G."
        )
        return self._miss(
            found,
            why,
            "Compile your kernels with -g -G. `debuglab doctor` on the project's folder shows where to "
            "add -g -G.",
        )

    def _without_cuda(self) -> Diagnosis:
        if self.trial.has_children:
            why = "The debugger stays with the first process, and does not follow child processes."
            remedy = (
                "Run `debuglab try` with the command of the worker process, without the launcher (a shell "
                "script, torchrun, mpirun, make)."
            )
            return self._miss("this process never used CUDA, but it started others", why, remedy)
        remedy = "Check the program's arguments, and that `debuglab doctor` finds a driver."
        return self._miss("the program never loaded CUDA's driver", "No kernel ran.", remedy)

    def _not_reached(self, location: Location, binary: LoadedBinary) -> Diagnosis:
        name = Path(location.file).name
        recorded = [
            s.path for module in binary.modules for s in module.image.sources if Path(s.path).name == name
        ]
        if not any(
            f"/{os.path.normpath(path)}".endswith(f"/{location.file.lstrip('/')}") for path in recorded
        ):
            found = f"never hit: {binary.path.name} was built from {join_names(recorded)}"
            why = "The debugger knows a file by the path that it had at the build."
            return self._miss(found, why, f"Give only the file name: --break {name}:{location.line}")
        if binary.level is Level.LINES:
            found = f"never hit: {name} has line information only"
            why = (
                "The code is optimized, so the compiler may have removed that line. "
                "It is also possible that no GPU thread ran the line."
            )
            return self._miss(found, why, self._add_g())
        found = f"never hit, though {location.file} has device debug information"
        why = "No GPU thread ran that line: its kernel was not launched, or its branch was not taken."
        return self._miss(found, why, "Try the kernel's first line, or the line that launches it.")

    def _not_loaded(self, location: Location) -> Diagnosis:
        found = f"never hit: nothing that the program loaded has device debug information for {location.file}"
        why = (
            "The file is built without -G, or it is not part of this run: the name is misspelt, another copy "
            "of the library is loaded, or a child process uses it."
        )
        remedy = (
            "Compile the file with -g -G, and check with `debuglab doctor` on the built file. Code that is compiled at "
            "run time needs its own option: -G for NVRTC and CuPy, debug=True for Numba."
        )
        return self._miss(found, why, remedy, Status.UNKNOWN)

    def _fault(self, fault: Stop) -> Diagnosis:
        """Return the finding for a GPU fault.

        A failed assert prints its file and line, even without debug information.
        """
        printed = _ASSERTION.search(self.trial.said)
        if printed and not fault.file:
            fault.file, fault.line = printed[1], int(printed[2])
        found = fault_found(fault)
        if printed and self.cause and self.cause.id in _KNOWN_ASSERTS:
            return replace(
                found, finding=replace(found.finding, why=self.cause.meaning, remedy=self.cause.remedy)
            )
        return found

    def _ending(self) -> Diagnosis:
        trial, id = self.trial, "try.program"
        if trial.fault:
            return self._fault(trial.fault)
        if trial.cut_short:
            why, remedy = (
                "The GPU could still have faulted later in the run.",
                "Let the program run to its end.",
            )
            return diagnose(id, Status.UNKNOWN, trial.cut_short, why=why, remedy=remedy)
        if trial.exit_code == 0:
            if self.cause and trial.stop:
                self.notes.append(
                    f"The program exited 0, but the run reported an error. {self.cause.meaning}"
                )
            if trial.launched or (self.binary and self.binary.level is not Level.FULL):
                self.notes.append(_UNSEEN_FAULT)
            return diagnose(id, Status.OK, "the program exited 0, and the debugger saw no fault on the GPU")
        why, remedy = (self.cause.meaning, self.cause.remedy) if self.cause else ("", "")
        if trial.refusal:
            why, remedy = why or "The debugger failed, not the program.", remedy or "Run `debuglab doctor`."
            return diagnose(id, Status.BLOCKED, f"cuda-gdb gave up: {trial.refusal}", why=why, remedy=remedy)
        found = (
            f"{trial.signal} ended the program" if trial.signal else f"the program exited {trial.exit_code}"
        )
        crash = trial.crash if trial.signal else None
        found += f" on the host, in {crash.function}" if crash else ""
        place = Place(Path(crash.file), crash.line) if crash and crash.file else None
        return diagnose(id, Status.BLOCKED, found, place, why=why, remedy=remedy)
