"""Registry settings on Windows: TDR, the debugger interface, the counters, and those of each user."""

from collections.abc import Callable

from ..model.desired import Desired
from ..model.host import Host
from ..windows import wanted
from ..windows.settings import Setting, describe_found, differing, to_put_back
from .registry import ABSENT, PRESENT, Findings, drift, pending
from .windows_shared import awaits_reboot, settled, windows_check

Wanted = Callable[[Desired, Host], list[Setting]]


def _held(id: str, role: str, settings_of: Wanted, why: str, shown_as: str = "") -> None:
    @windows_check(id, role=role, why=why)
    def held(desired: Desired, host: Host) -> Findings:
        if settings := settings_of(desired, host):
            wrong, expected = (
                differing(host, settings),
                shown_as or ", ".join(dict.fromkeys(map(str, settings))),
            )
            yield (
                drift(expected, describe_found(host, wrong))
                if wrong
                else settled(host, id, expected, expected)
            )


def _restored(id: str, role: str, settings_of: Wanted) -> None:
    why = "A setting that is no longer asked for goes back to what debuglab found."

    @windows_check(id, role=role, states=PRESENT + ABSENT, why=why)
    def restored(desired: Desired, host: Host) -> Findings:
        if returns := to_put_back(host, role, settings_of(desired, host)):
            yield drift(
                "the settings that were found",
                f"still ours: {', '.join(dict.fromkeys(s.label for s in returns))}",
            )
        elif awaits_reboot(host, id):
            yield pending("the settings that were found", "put back, from the next boot")


_held(
    "tdr.settings",
    "tdr",
    lambda desired, _: wanted.tdr(desired),
    "Windows resets a WDDM GPU that has not answered for two seconds, as at a breakpoint or in a long kernel.",
)
_held(
    "access.debugger_interface",
    "debug_access",
    lambda desired, _: wanted.debugger_interface(desired),
    "Compute Sanitizer, GPU core dumps and cuda-gdb in WSL need the driver's debugger interface.",
)
_held(
    "access.counters",
    "debug_access",
    lambda desired, _: wanted.counters(desired),
    "The driver keeps the GPU's counters for administrators, and Nsight Compute fails with ERR_NVGPUCTRPERM.",
)
_held(
    "monitor.wpf",
    "nsight_monitor",
    wanted.wpf,
    "Visual Studio draws with WPF, and freezes if that uses a GPU on which a kernel is stopped.",
)
_held(
    "monitor.attach_variable",
    "nsight_monitor",
    wanted.attach_variable,
    "A process that starts without NSIGHT_CUDA_DEBUGGER=1 is greyed out in Attach to Process.",
)
_held(
    "monitor.profile",
    "nsight_monitor",
    wanted.monitor_profile,
    "The Monitor's options are kept as they were captured by capture_monitor.yml.",
    "the captured Monitor profile",
)
_restored("tdr.restored", "tdr", lambda desired, _: wanted.tdr(desired))
_restored("access.restored", "debug_access", lambda desired, _: wanted.debug_access(desired))
_restored("monitor.restored", "nsight_monitor", wanted.nsight_monitor)
