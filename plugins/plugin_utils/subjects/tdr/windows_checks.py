"""Check the settings of Timeout Detection and Recovery (TDR), the GPU timeout of Windows."""

from ...core.effects import Effect
from ...platform.windows.checks import check_restored, check_settings
from .windows import wanted

check_settings(
    "tdr.settings",
    "tdr",
    wanted,
    "By default, Windows resets a GPU in WDDM mode that does not respond for two seconds. A GPU does not "
    "respond while it is at a breakpoint, or while it runs a long CUDA kernel.",
    effects=(Effect.NEEDS_REBOOT,),
    read_at_boot=True,
)
check_restored("tdr.restored", "tdr", wanted, effects=(Effect.NEEDS_REBOOT,))
