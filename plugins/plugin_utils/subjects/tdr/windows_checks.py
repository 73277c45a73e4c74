"""The GPU timeout of Windows."""

from ...core.effects import Effect
from ...platform.windows.checks import check_restored, check_settings
from .windows import wanted

check_settings(
    "tdr.settings",
    "tdr",
    wanted,
    "Windows resets a WDDM GPU that has not answered for two seconds, as at a breakpoint or in a long kernel.",
    effects=(Effect.NEEDS_REBOOT,),
)
check_restored("tdr.restored", "tdr", wanted, effects=(Effect.NEEDS_REBOOT,))
