"""Run the proofs (debugger tests) on each GPU in turn, and save the results on the host."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from functools import partial
from typing import Any, Callable

from .. import process, state
from ..cause import Cause
from ..gpu_modes import is_shared, mig_devices
from . import analysers, container, debugger, group
from .bench import Bench, Failure, certain_failure

Result = dict[str, Any]

_FURTHER_PROOFS = {
    "attach": ("cuda-gdb", debugger.attach),
    "sanitizer": ("compute-sanitizer", analysers.sanitizer),
    "counters": ("ncu", analysers.counters),
}
_MAX_OUTPUT_LENGTH = 16_000
_DEVICE = re.compile(r"^proof: device ([0-9a-f]*) watchdog=(\d)", re.MULTILINE)


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def _shorten(output: str) -> str:
    """Return only the start and the end of a long output.

    The output is stored on the host, and is sent each time debuglab collects the host's state.
    """
    half = _MAX_OUTPUT_LENGTH // 2
    return output if len(output) <= _MAX_OUTPUT_LENGTH else f"{output[:half]}\n...\n{output[-half:]}"


def attempt(proof: Callable[[], tuple[str, str]]) -> Result:
    started = time.monotonic()
    try:
        seen, transcript = proof()
        result: Result = {"outcome": "passed", "summary": seen, "transcript": transcript}
    except Failure as failure:
        result = {
            "outcome": "failed",
            "stage": failure.stage,
            "cause": failure.cause.id,
            "summary": failure.cause.meaning,
            "remedy": failure.cause.remedy,
            "output": _shorten(failure.output),
            "transcript": failure.transcript,
        }
    return {**result, "time": _now(), "seconds": round(time.monotonic() - started, 2)}


def skipped(reason: str, remedy: str = "") -> Result:
    return {"outcome": "passed_over", "summary": reason, "remedy": remedy, "time": _now()}


def lacking(tool: str) -> Result:
    return skipped(f"there is no {tool}", f"Add {tool} to nsight_tools.")


def prove_without_gpu(bench: Bench, flags: Sequence[str]) -> Result:
    return attempt(lambda: debugger.breakpoint_on_host(bench, bench.build(flags)))


class GpuProof:
    def __init__(
        self,
        bench: Bench,
        uuid: str,
        flags: Sequence[str],
        architecture: str | None,
        in_container: Mapping[str, str] | None = None,
    ) -> None:
        self._uuid, self._container = uuid, in_container
        self._flags, self._architecture = flags, architecture
        # In MIG mode a program sees only one instance, so test the first instance that can be profiled.
        instances = mig_devices(process.run(["nvidia-smi", "-L"], bench.seconds).output).get(uuid, {})
        self._instance = min(instances, key=lambda name: is_shared(instances[name]), default=None)
        self._can_profile = not (self._instance and is_shared(instances[self._instance]))
        self._bench = bench._replace(visible=self._instance or uuid)
        self._binary, self._has_watchdog = "", False

    def run(self) -> dict[str, Result]:
        """Return the result of each proof (debugger test).

        Return {} if a job has started on the GPU since debuglab last collected the host's state.
        """
        if re.search(r"^\d+$", self._query("--query-compute-apps=pid"), re.MULTILINE):
            return {}
        results = {"breakpoint": attempt(self._breakpoint)}
        if results["breakpoint"]["outcome"] != "passed":
            return results
        for name, (tool, proof) in _FURTHER_PROOFS.items():
            if tool not in self._bench.tools:
                results[name] = lacking(tool)
            elif name == "attach" and self._has_watchdog:
                results[name] = skipped("cuda-gdb can't attach on a GPU with the display watchdog on")
            elif name == "counters" and not self._can_profile:
                results[name] = skipped("every MIG compute instance shares its GPU instance with another")
            else:
                results[name] = attempt(partial(proof, self._bench, self._binary))
        if self._container:
            engine, image = self._container["engine"], self._container["image"]
            inside = partial(container.breakpoint_in_kernel, self._bench, engine, image, self._flags)
            results["container"] = attempt(inside)
        if self._bench.group and "ncu" in self._bench.tools and self._can_profile:
            try:
                results["others_refused"] = attempt(partial(group.others_refused, self._bench, self._flags))
            except group.Untried as reason:
                results["others_refused"] = {**skipped(str(reason)), "output": _shorten(reason.output)}
        return results

    def _query(self, what: str) -> str:
        argv = ["nvidia-smi", "-i", self._uuid, what, "--format=csv,noheader"]
        rc, output = process.run(argv, self._bench.seconds)
        return output.strip() if rc == 0 else ""

    def _breakpoint(self) -> tuple[str, str]:
        # Drivers before 510 do not report compute_cap. nvcc's default is then used, and the driver compiles the
        # PTX.
        capability = re.fullmatch(r"(\d+)\.(\d)", self._query("--query-gpu=compute_cap"))
        architecture = self._architecture or (capability and f"sm_{capability[1]}{capability[2]}")
        self._flags = [*self._flags, *([f"-arch={architecture}"] if architecture else [])]
        self._binary = self._bench.build(self._flags)
        # If a scheduler or the user has set CUDA_VISIBLE_DEVICES, do not use a GPU that it hides.
        allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
        if allowed is not None:
            self._find_device(self._bench._replace(visible=allowed), f"CUDA_VISIBLE_DEVICES={allowed}")
        self._find_device(self._bench, "")
        return debugger.breakpoint_in_kernel(self._bench, self._binary)

    def _find_device(self, bench: Bench, limit: str) -> None:
        __, output = bench.run("list", self._binary, "list")
        watchdogs = dict(_DEVICE.findall(output))
        # Before CUDA 10 the runtime gives no UUID.
        # For a MIG instance, the runtime gives the UUID of the instance or of the GPU, depending on its version.
        names = [uuid[len("GPU-") :].replace("-", "") for uuid in (self._uuid, self._instance or "", "")]
        watchdog = next((watchdogs[name] for name in names if name in watchdogs), None)
        if watchdog is None:
            if limit and (watchdogs or "cudaErrorNoDevice" in output):
                remedy = "Unset CUDA_VISIBLE_DEVICES, or set verify_gpus to GPUs that CUDA_VISIBLE_DEVICES includes."
                raise certain_failure(
                    "list", output, Cause("hidden_gpu", f"The GPU is hidden by {limit}.", remedy)
                )
            raise Failure("list", output)
        self._has_watchdog = watchdog == "1"


def _without_transcript(result: Result) -> Result:
    return {key: value for key, value in result.items() if key != "transcript"}


def new_record(
    basis: Mapping[str, str], before: Mapping[str, Any], gpus: Mapping[str, Mapping[str, Result]]
) -> dict[str, Any]:
    """Return the record of the proof (debugger test) results of each GPU, which is saved on the host.

    A GPU that was not tested this time keeps its earlier result, if that is still valid.
    """
    valid = before["gpus"] if before.get("basis") == basis and isinstance(before.get("gpus"), dict) else {}
    fresh = {
        uuid: {name: _without_transcript(r) for name, r in results.items()}
        for uuid, results in gpus.items()
        if results
    }
    return {"basis": basis, "time": _now(), "gpus": {**valid, **fresh}}


def save_record(
    basis: Mapping[str, str], rehearsal: Result | None, gpus: Mapping[str, Mapping[str, Result]]
) -> None:
    path = state.own_folder() / "proof.json"
    record = new_record(basis, state.read_record(path) or {}, gpus)
    state.write_record(path, {**record, "rehearsal": rehearsal and _without_transcript(rehearsal)})
