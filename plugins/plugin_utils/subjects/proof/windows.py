"""Build the commands that win_prove runs for the proof (the debugger test) on Windows, and check their output."""

import json
import ntpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from subprocess import list2cmdline
from typing import Any, Self

from ....module_utils import formats
from ....module_utils.proof import analysers, program
from ....module_utils.proof.bench import Failure, fresh_seed, out_of_time
from ....module_utils.proof.runner import Result, attempt, lacking, new_record
from ...causes import Cause
from ...core.desired import Desired
from ...core.errors import UserError
from ...core.host import Host
from ...platform.windows.programs import Windows
from ..versions import stack_of, usable_toolset
from .evidence import records_in
from .windows_project import STEP as PROJECT_STEP
from .windows_project import ProjectBuild

Runs = Mapping[str, Mapping[str, Any]]
_ANALYSERS = {"sanitizer": "compute-sanitizer", "counters": "ncu"}


@dataclass(frozen=True)
class Proof:
    tools: Mapping[str, str]
    architectures: Mapping[str, str | None]  # The key is the UUID of a GPU to test.
    flags: Sequence[str]
    seed: int
    seconds: float
    project: ProjectBuild | None

    @classmethod
    def of(cls, host: Host, request: Mapping[str, Any], project: ProjectBuild | None) -> Self:
        """Create the proof (the debugger test) from the arguments of the `prove` module."""
        own = {g.uuid: f"sm_{g.generation.capability}".replace(".", "") for g in host.gpus if g.generation}
        architectures = {uuid: request["architecture"] or own.get(uuid) for uuid in request["gpus"]}
        flags = ["-g", "-G"] if request["nvcc_flags"] is None else request["nvcc_flags"]
        return cls(request["tools"], architectures, flags, fresh_seed(), request["timeout"], project)

    def _binary(self, uuid: str) -> str:
        return f"proof_{self.architectures[uuid] or 'default'}.exe"

    def commands(self, desired: Desired, host: Host) -> dict[str, Any]:
        """Return the arguments for win_prove. GPUs with the same architecture share one build."""
        instance, toolset = stack_of(desired, host).instance, usable_toolset(desired, host)
        if not (instance and toolset):
            raise UserError(
                "debuglab can't test the debugger: no MSVC version that this nvcc supports is installed."
            )
        vcvars = ntpath.join(instance.path, r"VC\Auxiliary\Build\vcvars64.bat")
        shell = host.read(Windows).expand(r"%SystemRoot%\System32\cmd.exe")
        steps: dict[str, dict[str, str]] = {}
        for uuid, architecture in self.architectures.items():
            binary, seed = self._binary(uuid), str(self.seed)
            words = [
                *self.flags,
                *[f"-arch={architecture}"] * bool(architecture),
                "-o",
                binary,
                program.FILE_NAME,
            ]
            if any(sign in word for word in words for sign in '"%&|<>^\n'):
                raise UserError(
                    f"These nvcc flags contain characters that cmd.exe would interpret: {' '.join(words)}"
                )
            build = f'"{vcvars}" -vcvars_ver={toolset} && "{self.tools["nvcc"]}" {list2cmdline(words)}'
            steps[binary] = {"program": shell, "arguments": f'/d /s /c "{build}"'}
            commands = {"list": [binary, "list"], "run": [binary, "run", seed]}
            if "compute-sanitizer" in self.tools:
                commands["sanitize"] = [self.tools["compute-sanitizer"], binary, "fault", seed]
            if "ncu" in self.tools:
                commands["profile"] = [self.tools["ncu"], *analysers.NCU_OPTIONS, binary, "run", seed]
            for stage, (path, *arguments) in commands.items():
                needs = binary if stage in ("list", "run") else f"run {uuid}"
                steps[f"{stage} {uuid}"] = {
                    "program": path,
                    "arguments": list2cmdline(arguments),
                    "gpu": uuid,
                    "needs": needs,
                }
        named = [{"name": name, **step} for name, step in steps.items()]
        files, keep = {program.FILE_NAME: program.SOURCE}, []
        if self.project:
            files, named, keep = files | self.project.files, [*named, self.project.step], self.project.keep
        return {"files": files, "steps": named, "keep": keep, "timeout": self.seconds}

    def project_result(self, runs: Runs) -> Result | None:
        def build() -> tuple[str, str]:
            output = self._output(runs, "build", PROJECT_STEP)
            if runs[PROJECT_STEP]["rc"]:
                raise Failure("build", output)
            return "MSBuild built the sample project", output

        return attempt(build) if self.project else None

    def results(self, runs: Runs) -> dict[str, dict[str, Result]]:
        return {uuid: self._on_gpu(runs, uuid) for uuid in self.architectures}

    def _output(self, runs: Runs, stage: str, name: str) -> str:
        output = str(runs[name]["output"]).replace("\r\n", "\n")
        if runs[name]["rc"] is None:
            raise out_of_time(stage, output, self.seconds)
        return output

    def _kernel(self, runs: Runs, uuid: str) -> tuple[str, str]:
        built = self._output(runs, "build", self._binary(uuid))
        if runs[self._binary(uuid)]["rc"]:
            raise Failure("build", built)
        listed = self._output(runs, "list", f"list {uuid}")
        # Before CUDA 10 the runtime gives no UUID.
        if not any(
            f"proof: device {id} " in listed for id in (uuid.removeprefix("GPU-").replace("-", ""), "")
        ):
            raise Failure("list", listed)
        ran = self._output(runs, "run", f"run {uuid}")
        if program.result_line(self.seed) not in ran.splitlines():
            wrong = Cause("wrong_result", "The kernel computed wrong values.", "Test the GPU's memory.")
            raise Failure("run", ran, wrong if "proof: result" in ran else None)
        return (
            f"a kernel built with {' '.join(self.flags)} computed {program.LANES} right values",
            listed + ran,
        )

    def _analysis(self, runs: Runs, uuid: str, stage: str, read: Callable[[str], str]) -> Result:
        def analyse() -> tuple[str, str]:
            output = self._output(runs, stage, f"{stage} {uuid}")
            return read(output), output

        return attempt(analyse)

    def _on_gpu(self, runs: Runs, uuid: str) -> dict[str, Result]:
        results = {"kernel": attempt(lambda: self._kernel(runs, uuid))}
        if results["kernel"]["outcome"] != "passed":
            return results
        readers = {
            "sanitizer": ("sanitize", analysers.read_sanitizer),
            "counters": ("profile", analysers.read_counters),
        }
        for name, tool in _ANALYSERS.items():
            results[name] = (
                self._analysis(runs, uuid, *readers[name]) if tool in self.tools else lacking(tool)
            )
        return results


def record_of(
    host: Host, basis: Mapping[str, str], gpus: Mapping[str, Mapping[str, Result]], project: Result | None
) -> str:
    def to_store(result: Result) -> Result:
        # `seconds` measures how long the controller read the output, and not how long the host ran.
        return {key: value for key, value in result.items() if key not in ("seconds", "transcript")}

    before = next(iter(records_in(host.survey["proofs"])), {})
    stored = {uuid: {name: to_store(r) for name, r in results.items()} for uuid, results in gpus.items()}
    return json.dumps(
        {
            "format": formats.RECORD,
            **new_record(basis, before, stored),
            "project": project and to_store(project),
        }
    )
