"""Check that a systemd unit that debuglab installs is not part of an ordering cycle."""

from collections.abc import Callable

from ...core.check import LINUX, Findings, blocked, check, drift
from ...core.desired import Desired
from ...core.host import Host
from . import files
from .unit import Unit


def declare_check(id: str, unit: Unit, boot_files: Callable[[Desired, Host], files.Wanted]) -> None:
    """Register the check that the unit is not part of an ordering cycle.

    `boot_files` returns the files that the role would write. The returned files include the unit file if the host needs
    the unit.
    """

    @check(
        id,
        role=unit.role,
        systems=LINUX,
        stops=(unit.role,),
        why="If units form an ordering cycle, systemd does not start one of them at boot. The unit that "
        "systemd skips can be any unit in the cycle.",
    )
    def boot_order(desired: Desired, host: Host) -> Findings:
        order = unit.ordering(host)
        if not (order.cycle or order.remaining_cycle):
            return
        expected, wanted = f"{unit.name} in no ordering cycle", boot_files(desired, host)
        is_written = unit.path in files.differing(wanted, host)
        if order.cycle and is_written and not order.remaining_cycle:
            yield drift(expected, " after ".join(order.cycle))
        elif order.cycle or wanted.get(unit.path):
            remedy = "Remove one After= or Before= from your own units or drop-ins in this cycle."
            yield blocked(expected, " after ".join(order.remaining_cycle or order.cycle), remedy)
