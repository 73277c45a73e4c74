"""Helper functions for the checks of Windows hosts."""

from collections.abc import Callable
from functools import partial

from ...core.check import ABSENT, PRESENT, WINDOWS, Findings, check, drift, ok, pending
from ...core.desired import Desired
from ...core.effects import Effect
from ...core.finding import Finding
from ...core.host import Host
from .settings import Setting, describe_found, differing, settings_to_restore
from .store import Records, Store

windows_check = partial(check, systems=WINDOWS)
Wanted = Callable[[Desired, Host], list[Setting]]
# Windows and its drivers write their own values while they start. This is two minutes, in ticks of 100 ns.
_BOOT_TICKS = 120 * 10**7


def awaits_reboot(host: Host, id: str) -> bool:
    return id in host.read(Records).pending


def ok_or_pending(host: Host, id: str, expected: str, found: str) -> Finding:
    """Return `ok` for a setting that has the right value, or `pending` if its change still needs a reboot."""
    return (
        pending(expected, f"{found}, from the next boot") if awaits_reboot(host, id) else ok(expected, found)
    )


def _changed_since_boot(host: Host, settings: list[Setting]) -> bool:
    """Return True if a key of these settings was written after the boot. Windows keeps no time for a single value."""
    times = (host.read(Store).written.get(setting.path.lower()) for setting in settings)
    return any(time and time > int(host.system.boot_time) + _BOOT_TICKS for time in times)


def check_settings(
    id: str,
    role: str,
    settings_of: Wanted,
    why: str,
    shown_as: str = "",
    effects: tuple[Effect, ...] = (),
    read_at_boot: bool = False,
) -> None:
    @windows_check(id, role=role, effects=effects, why=why)
    def are_set(desired: Desired, host: Host) -> Findings:
        if settings := settings_of(desired, host):
            expected = shown_as or ", ".join(dict.fromkeys(map(str, settings)))
            if wrong := differing(host, settings):
                yield drift(expected, describe_found(host, wrong))
            elif read_at_boot and not awaits_reboot(host, id) and _changed_since_boot(host, settings):
                yield pending(
                    expected,
                    f"{expected}, from the next boot",
                    why="Windows reads these values only at boot, and their registry key has changed since then.",
                )
            else:
                yield ok_or_pending(host, id, expected, expected)


def check_restored(id: str, role: str, settings_of: Wanted, effects: tuple[Effect, ...] = ()) -> None:
    why = "When the inventory no longer asks for a setting, debuglab restores the setting's original value."

    @windows_check(id, role=role, states=PRESENT + ABSENT, effects=effects, why=why)
    def restored(desired: Desired, host: Host) -> Findings:
        if to_restore := settings_to_restore(host, role, settings_of(desired, host)):
            labels = ", ".join(dict.fromkeys(s.label for s in to_restore))
            yield drift(
                "the original settings",
                f"still ours: {labels}",
                found=f"not yet restored: {labels}",
            )
        elif awaits_reboot(host, id):
            yield pending(
                "the original settings",
                "put back, from the next boot",
                found="restored, but a reboot is needed",
            )


def check_removed(id: str, role: str, left: Callable[[Desired, Host], list[str]]) -> None:
    @windows_check(
        id,
        role=role,
        states=ABSENT,
        why=f"The inventory no longer asks for {role} on this host, but something that it added is still there.",
    )
    def removed(desired: Desired, host: Host) -> Findings:
        names, expected = left(desired, host), "nothing that debuglab installed"
        yield drift(expected, ", ".join(names)) if names else ok_or_pending(host, id, expected, "nothing")
