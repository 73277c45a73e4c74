"""Check the proof (debugger test) results that are saved on the host.

The `prove` module runs the debugger test and saves the results.
"""

from ...core.check import LINUX, WINDOWS, CheckFunction, Findings, blocked, check, drift, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host
from ...core.remedy import playbook
from ...core.smi import Gpu
from ..access import profiling_group
from ..gpu import debugging_wanted, for_each_gpu
from .evidence import Dcgm, ProofRecord, Proofs
from .validity import (
    PROOFS,
    age_in_days,
    basis_of,
    is_fault,
    is_too_old,
    missing_tool,
    reason_to_skip,
    valid_breakpoints,
    valid_record,
    working_tools,
)
from .windows_project import reason_not_to_build

_PROVE = playbook("debuglab.cuda.prove")
_EXPECTED = {
    "breakpoint": "cuda-gdb stops in a kernel and reads a thread's value",
    "kernel": "a kernel built with -G gives the right result",
    "attach": "cuda-gdb attaches to a running kernel",
    "sanitizer": "Compute Sanitizer finds a deliberate bug in a test program",
    "counters": "Nsight Compute reads a hardware counter",
    "container": "cuda-gdb stops in a kernel inside gpu_containers_proof_image",
    "others_refused": "Nsight Compute is refused to a user outside debug_access_group",
}
_FOLLOWS = dict.fromkeys(("attach", "counters", "others_refused"), ("debug_access",)) | {
    "container": ("gpu_containers",)
}


def _why_none_is_valid(desired: Desired, host: Host) -> str:
    records, basis = host.read(Proofs).records, basis_of(desired, host)
    if not records:
        return "no proof has run"
    last = records[0]
    changed = [key for key in {**basis, **last.basis} if basis.get(key) != last.basis.get(key)] or ["GPU"]
    return f"the {' and '.join(changed)} changed after the proof of {last.time:%Y-%m-%d}"


def _on_gpu(name: str, desired: Desired, host: Host, record: ProofRecord | None, gpu: Gpu) -> Finding | None:
    expected = _EXPECTED[name]
    result = record.gpus.get(gpu.uuid or "", {}).get(name) if record else None
    if result is None:
        if name != PROOFS[host.family][0]:
            return None
        if reason := reason_to_skip(desired, host, gpu):
            return unknown(expected, f"skipped: {reason}", f"When the GPU can be tested, run: {_PROVE}")
        return unknown(expected, f"not proven: {_why_none_is_valid(desired, host)}")
    if result.outcome == "passed":
        return ok(expected, f"passed on {result.time:%Y-%m-%d}")
    if result.outcome == "passed_over":
        return unknown(expected, f"skipped: {result.summary}", result.remedy)
    if result.cause == "ptrace_denied" and profiling_group(desired) and not is_fault(desired, result):
        remedy = "Start the program in the debugger, or set debug_access_attach: true for every user."
        return unknown(expected, "refused: the right to attach can't be limited to a group", remedy)
    verdict = blocked if is_fault(desired, result) else unknown
    return verdict(expected, f"failed at {result.stage}: {result.summary}", result.remedy)


def _without_gpu(name: str, record: ProofRecord | None) -> Finding:
    expected, found = _EXPECTED[name], "GPU debugging is not proven: this machine has no NVIDIA GPU"
    rehearsal = record.rehearsal if record else None
    if rehearsal and rehearsal.outcome != "passed":
        return blocked(
            expected, f"{found}, and {rehearsal.stage} failed: {rehearsal.summary}", rehearsal.remedy
        )
    why = (
        "The test program builds, and cuda-gdb stops in its host code. Stopping in a kernel can't be tested "
        "without a GPU."
    )
    return unknown(expected, found, "Run this on a machine with an NVIDIA GPU.", why if rehearsal else "")


def _findings(name: str, desired: Desired, host: Host) -> list[Finding]:
    record, is_first = valid_record(desired, host), name == PROOFS[host.family][0]
    if tool := missing_tool(working_tools(desired, host), host.family):
        found = f"GPU debugging is not proven: the wanted toolkit has no working {tool}"
        return (
            [unknown(_EXPECTED[name], found, "Run provision.yml to install a working toolkit and debugger.")]
            if is_first
            else []
        )
    if not host.gpus:
        return [_without_gpu(name, record)] if is_first else []
    return list(for_each_gpu(host.gpus, lambda gpu: _on_gpu(name, desired, host, record, gpu)))


def _proof_check(name: str) -> CheckFunction:
    def proof(desired: Desired, host: Host) -> Findings:
        if desired["verify_proof"] != "never" and (debugging_wanted(desired) or valid_record(desired, host)):
            yield from _findings(name, desired, host)

    return proof


for _name in _EXPECTED:
    check(
        f"proof.{_name}",
        systems=tuple(family for family, names in PROOFS.items() if _name in names),
        why="Installed tools don't show that debugging works; only a real run on the GPU does.",
        remedy=_PROVE,
        follows=_FOLLOWS.get(_name, ()),
        kind=Kind.PROOF,
    )(_proof_check(_name))


@check(
    "proof.project",
    systems=WINDOWS,
    kind=Kind.PROOF,
    follows=("toolkit.integration", "toolkit.components"),
    why="nvcc can work while Visual Studio builds no CUDA project, because MSBuild finds the toolkit through "
    "files and variables of its own.",
    remedy=_PROVE,
)
def project_builds(desired: Desired, host: Host) -> Findings:
    # Without a valid record, proof.kernel says that nothing is proven.
    if desired["verify_proof"] == "never" or not (record := valid_record(desired, host)):
        return
    expected, result = "MSBuild builds a CUDA project", record.project
    if result is None:
        if reason := reason_not_to_build(desired, host):
            yield unknown(expected, f"skipped: {reason}", "Run provision.yml.")
    elif result.outcome == "passed":
        yield ok(expected, f"passed on {result.time:%Y-%m-%d}")
    else:
        yield blocked(expected, f"failed at {result.stage}: {result.summary}", result.remedy)


@check(
    "proof.counters_free",
    systems=LINUX,
    why="Only one program at a time can read a GPU's performance counters. While DCGM reads the "
    "performance counters, Nsight Compute fails with `a driver resource was unavailable`.",
    remedy="Run `dcgmi profile --pause` before profiling, and `dcgmi profile --resume` after it. "
    "If a dcgm-exporter runs its own DCGM host engine, stop that exporter.",
)
def counters_free(desired: Desired, host: Host) -> Findings:
    if debugging_wanted(desired) and Dcgm.PROBE in host.survey and (holders := host.read(Dcgm).profiling):
        # The survey can't tell whether DCGM's profiling is paused.
        found = f"DCGM's profiling module is loaded in {', '.join(holders)}"
        yield unknown("performance counters that are free for Nsight Compute", found)


@check(
    "proof.age",
    systems=LINUX,
    why="A proof (a test with a real breakpoint) is valid until the next boot, or until the driver, the "
    "tools or the GPU change. "
    "Other things can break debugging too, so debuglab repeats the breakpoint test when its result is older "
    "than verify_proof_max_age.",
    remedy=_PROVE,
)
def proof_age(desired: Desired, host: Host) -> Findings:
    if desired["verify_proof"] != "never" and (proofs := valid_breakpoints(desired, host)):
        oldest = min(proofs, key=lambda proof: proof.time)
        verdict = drift if is_too_old(desired, host, oldest) else ok
        yield verdict(f"at most {desired['verify_proof_max_age']} days", f"{age_in_days(host, oldest)} days")


@check(
    "proof.required",
    kind=Kind.PROOF,
    systems=LINUX,
    why="verify_proof is `required`, so a host on which no kernel breakpoint was hit has failed.",
    remedy="See the finding of the check proof.breakpoint, or set verify_proof: auto.",
)
def proof_required(desired: Desired, host: Host) -> Findings:
    if desired["verify_proof"] == "required":
        proven = valid_breakpoints(desired, host)
        yield (ok if proven else blocked)("a valid proof", "a valid proof" if proven else "no valid proof")
