"""Decide whether a host has a valid proof (a passed debugger test), and whether a new proof can and should run."""

from collections.abc import Collection

from ...core.desired import Desired
from ...core.host import Host, Unobserved
from ...core.smi import Gpu
from ...platform.activity import jobs_on
from ..access import profiling_group
from ..containers import proof_container
from ..gpu_mode import shown, state_of
from ..versions import tools_in_use, usable_toolset
from .evidence import ProofRecord, ProofResult, Proofs
from .windows_project import project_build

# The proofs that each system has. Nsight VSE has no command line, so Windows has no `breakpoint`.
PROOFS = {
    "linux": ("breakpoint", "attach", "sanitizer", "counters", "container", "others_refused"),
    "windows": ("kernel", "sanitizer", "counters"),
}
# These causes are a security setting of the host. They count as a fault only if the variable asks to allow the
# access.
_POLICY = {"ptrace_denied": "debug_access_attach", "counters_denied": "debug_access_counters"}


def working_tools(desired: Desired, host: Host) -> dict[str, str]:
    return {name: tool.path for name, tool in tools_in_use(desired, host).items() if tool.version}


def basis_of(desired: Desired, host: Host) -> dict[str, str]:
    """Return the values that must stay the same for a proof (a passed debugger test) to remain valid.

    The GPUs are not among the returned values: test results are saved by GPU UUID, so a new GPU has no saved result.
    """
    tools = tools_in_use(desired, host)
    on_record = (record.basis.get("boot", "") for record in host.read(Proofs).records)
    container = proof_container(desired) if host.family == "linux" else None
    layouts = [shown(state_of(host, gpu, "mig").current) for gpu in host.gpus if gpu.mig_devices]
    return {
        "boot": next(filter(host.system.is_boot, on_record), host.system.boot_id),
        "driver": str(host.smi.driver_version),
        **{name: f"{tool.version} {tool.path}" for name, tool in tools.items() if name != "nsys"},
        **({"group": group} if (group := profiling_group(desired)) else {}),
        **({"image": container["image"]} if container else {}),
        **({"MIG layout": " ".join(layouts)} if layouts else {}),
    }


def valid_record(desired: Desired, host: Host) -> ProofRecord | None:
    basis = basis_of(desired, host)
    return next((record for record in host.read(Proofs).records if record.basis == basis), None)


def valid_breakpoints(desired: Desired, host: Host) -> list[ProofResult]:
    """Return the breakpoint result of each GPU on which the debugger stopped."""
    try:
        record = valid_record(desired, host)
    except Unobserved:
        return []
    results = [record.gpus.get(gpu.uuid or "", {}).get("breakpoint") for gpu in host.gpus] if record else []
    return [result for result in results if result and result.outcome == "passed"]


def age_in_days(host: Host, result: ProofResult) -> int:
    return max((host.time - result.time).days, 0)


def is_too_old(desired: Desired, host: Host, result: ProofResult) -> bool:
    return bool(age_in_days(host, result) > desired["verify_proof_max_age"])


def missing_tool(tools: Collection[str], family: str) -> str | None:
    needed = ("nvcc", "cuda-gdb") if family == "linux" else ("nvcc",)
    return next((name for name in needed if name not in tools), None)


def reason_to_skip(desired: Desired, host: Host, gpu: Gpu) -> str | None:
    chosen = desired["verify_gpus"]
    if chosen is not None and not any(map(gpu.identity.matches, chosen)):
        return "it is not in verify_gpus"
    if host.family == "windows" and not usable_toolset(desired, host):
        return "there is no MSVC that this nvcc takes; the visual_studio role installs one"
    if gpu.under_mps:
        return "it is under MPS, where a debugger waits for every other client to exit"
    if jobs := jobs_on(desired, host, gpu):
        return f"it is in use by {', '.join(jobs)}"
    if gpu.mig.current and not gpu.mig_devices:
        return "it is in MIG mode with no instance"
    if host.system.has_gpu_operator:
        return "its driver is the GPU Operator's, which only containers can use"
    if gpu.display_active and gpu.generation and not gpu.generation.has_preemption:
        return "it drives a display, which a breakpoint would freeze"
    return None


def is_fault(desired: Desired, result: ProofResult) -> bool:
    is_meant_to_pass = result.cause not in _POLICY or (
        desired.wants("debug_access") and desired[_POLICY[result.cause]]
    )
    return result.outcome == "failed" and bool(is_meant_to_pass)


def _project_is_due(desired: Desired, host: Host, record: ProofRecord | None) -> bool:
    is_asked = host.gpus or any(map(desired.wants, ("cuda_toolkit", "nsight")))
    build = project_build(desired, host) if is_asked else None
    has_passed = record and record.project and record.project.outcome == "passed"
    return bool(build and (build.keep or not has_passed))


def proof_is_due(desired: Desired, host: Host) -> bool:
    try:
        if desired["verify_proof"] == "never" or missing_tool(working_tools(desired, host), host.family):
            return False
        record = valid_record(desired, host)
        if host.family == "windows" and _project_is_due(desired, host, record):
            return True
    except Unobserved:
        return False
    if not host.gpus:
        rehearsed = record and record.rehearsal and record.rehearsal.outcome == "passed"
        is_asked = "debuglab_profile" in desired.given or any(
            map(desired.manages, ("cuda_toolkit", "nsight"))
        )
        return host.family == "linux" and not rehearsed and is_asked
    for gpu in host.gpus:
        results = record.gpus.get(gpu.uuid or "", {}) if record else {}
        unproven = PROOFS[host.family][0] not in results or any(
            is_fault(desired, result) or is_too_old(desired, host, result) for result in results.values()
        )
        if unproven and not reason_to_skip(desired, host, gpu):
            return True
    return False
