"""The GPUs' health. No role repairs these; a GPU that lacks a counter is not judged on it."""

from ...causes import find_cause
from ...core.check import LINUX, Findings, blocked, check, ok, unknown
from ...core.desired import Desired
from ...core.finding import Finding, Kind
from ...core.host import Host, SmiRun
from ...core.remedy import gpu_option
from ...core.smi import Gpu
from ..gpu import debugging_wanted, for_each_gpu
from .linux_evidence import KernelLog

_RESET = f"Drain the host, then reset the GPU (`nvidia-smi --gpu-reset {gpu_option()}`) or reboot."
# By the action that NVIDIA's catalogue (docs.nvidia.com/deploy/xid-errors) gives. Any other Xid is a fault.
_HARMLESS_XIDS = frozenset(
    {8, 11, 13, 25, 31, 32, 39, 40, 41, 68, 69, 80, 94}  # restart the program
    | {37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161}  # none at once
    | {45, 154}  # they follow another event, which is judged
    | {109}  # a reset, but a long kernel can cause it, and NVIDIA's k8s-device-plugin passes over it too
)


@check(
    "health.ecc_errors",
    kind=Kind.GPU,
    why="An uncorrectable memory error has damaged a job's data, and may be the first of many.",
    remedy=f"{_RESET} If the errors come back, have the card replaced.",
)
def ecc_errors(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding | None:
        count = gpu.health.uncorrectable_errors
        if count is None:
            return None
        return (blocked if count else ok)("no uncorrectable error", f"{count} since the driver was loaded")

    return for_each_gpu(host.gpus, judge)


@check(
    "health.memory_repair",
    kind=Kind.GPU,
    why="A GPU sets faulty memory aside by remapping rows or retiring pages, which takes effect at a reset.",
    remedy=_RESET,
)
def memory_repair(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding | None:
        expected = "no repair waiting or failed"
        if gpu.health.remap_failed:
            return blocked(expected, "row remapping has failed", "Have the card replaced.")
        if gpu.health.repair_pending is None:
            return None
        return (
            blocked(expected, "a repair waits for a reset")
            if gpu.health.repair_pending
            else ok(expected, "none")
        )

    return for_each_gpu(host.gpus, judge)


@check(
    "health.recovery",
    kind=Kind.GPU,
    why="The driver itself says that the GPU needs this before it is fit for work.",
    remedy=_RESET,
)
def recovery(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding | None:
        action = gpu.health.recovery_action
        if action is None:
            return None
        return (ok if action == "None" else blocked)("no recovery action", f"recovery action {action}")

    return for_each_gpu(host.gpus, judge)


@check(
    "health.fabric",
    kind=Kind.GPU,
    why="A GPU that has not joined its NVLink fabric fails every CUDA program with error 802.",
    remedy="Read the fabric manager's log (`journalctl -u nvidia-fabricmanager`), and reset the GPUs or reboot.",
    follows=("nvidia_driver",),
)
def fabric(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding | None:
        expected, health = "in the NVLink fabric", gpu.health
        if health.fabric_state is None:
            return None
        if health.fabric_state != "Completed":
            return blocked(expected, f"its state is {health.fabric_state}")
        if health.fabric_status != "Success":
            return blocked(expected, f"its status is {health.fabric_status or 'an error'}")
        if (health.fabric_health or "").lower() in ("unhealthy", "limited capacity"):
            return blocked(expected, f"its health is {health.fabric_health}")
        return ok(expected, "joined")

    # Without a driver, nothing says that the host has a fabric.
    smi = host.read(SmiRun).smi
    return for_each_gpu(smi.gpus if smi else (), judge)


@check(
    "health.pcie_width",
    kind=Kind.GPU,
    why="A link that trained to fewer lanes slows every copy, and often means a badly seated card or riser.",
    remedy="Reseat the card, or move it to a wider slot. If the slot is narrow by design, waive this.",
)
def pcie_width(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding | None:
        width, widest = gpu.health.link_width, gpu.health.max_link_width
        if not width or not widest:
            return None
        expected, found = "the link's full width", f"x{width} of x{widest}"
        # AWS wires it so in its sizes with one GPU: aws/aws-k8s-tester, pull request 806.
        if gpu.health.is_passed_through and (gpu.name, width, len(host.gpus)) == ("NVIDIA L4", 8, 1):
            return ok(expected, f"{found}, as a cloud wires this card")
        if width < widest and gpu.health.saving_power:
            why = "An idle GPU may narrow its link to save power."
            return unknown(expected, f"{found}, while idle", "Audit again while it works.", why)
        if width < widest and gpu.health.is_passed_through:
            remedy = "Ask who runs the hypervisor whether the link is narrow by design. If it is, waive this."
            return blocked(expected, found, remedy)
        return (blocked if width < widest else ok)(expected, found)

    return for_each_gpu(host.gpus if desired.is_administered else (), judge)


@check(
    "health.xid",
    kind=Kind.GPU,
    systems=LINUX,
    why="The driver logs an Xid when a GPU fails. Those that need no action on the GPU are not counted.",
    remedy="Look the number up at https://docs.nvidia.com/deploy/xid-errors/, and run nvidia-bug-report.sh.",
)
def xid_errors(desired: Desired, host: Host) -> Findings:
    if not desired.is_administered or host.system.environment != "machine":
        return
    hours = desired["verify_xid_hours"]
    recent = [
        xid
        for xid in host.read(KernelLog).xids
        if xid.code not in _HARMLESS_XIDS and xid.age_seconds <= hours * 3600
    ]
    expected = f"no Xid in the last {hours:g} hours"
    if not recent:
        yield ok(expected, "none")
        return
    # Of several Xids, any may be the cause of the others.
    numbers = {f"{xid.kind} {xid.code}" for xid in recent}
    cause = find_cause(f"NVRM: {numbers.pop()}") if len(numbers) == 1 else None
    fault = ", ".join(sorted({f"{xid.kind} {xid.code} on {xid.bus_id}" for xid in recent}))
    # The kernel's log leaves the function out of an address.
    addresses = sorted({xid.bus_id if "." in xid.bus_id else f"{xid.bus_id}.0" for xid in recent})
    yield blocked(expected, fault, *((cause.remedy, cause.meaning) if cause else ()), gpus=addresses)


@check(
    "gpu.unshared",
    why="Under MPS a debugged program waits for every other client to exit, and can't be attached to.",
    remedy="Stop MPS: `echo quit | nvidia-cuda-mps-control`.",
)
def unshared(desired: Desired, host: Host) -> Findings:
    def judge(gpu: Gpu) -> Finding:
        if gpu.under_mps:
            return blocked("no MPS", "shared by MPS")
        # MIG with no instance is gpu.debuggable's finding.
        on_mig = "MIG: the debugger and the sanitizer work, and ncu needs --clock-control none"
        return ok("no MPS", on_mig if gpu.mig_devices else "whole")

    return for_each_gpu(host.gpus if desired.is_administered and debugging_wanted(desired) else (), judge)


@check(
    "gpu.count",
    kind=Kind.GPU,
    why="The inventory says how many GPUs this host has.",
    remedy="Look for the card in `lspci -d 10de:` and the kernel's log, or correct verify_gpu_count.",
)
def gpu_count(desired: Desired, host: Host) -> Findings:
    if (wanted := desired["verify_gpu_count"]) is not None:
        yield (ok if len(host.gpus) == wanted else blocked)(f"{wanted} GPUs", str(len(host.gpus)))
