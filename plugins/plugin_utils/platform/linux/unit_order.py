"""The check that a unit of ours is in no ordering cycle."""

from collections.abc import Callable

from ...core.check import LINUX, Findings, blocked, check, drift
from ...core.desired import Desired
from ...core.host import Host
from . import files
from .unit import Unit


def declare_check(id: str, unit: Unit, boot_files: Callable[[Desired, Host], files.Wanted]) -> None:
    """`boot_files` gives the files that the role would write, the unit among them if the host needs it."""

    @check(
        id,
        role=unit.role,
        systems=LINUX,
        stops=(unit.role,),
        why="At each boot systemd breaks an ordering cycle by not starting one of its units, which may be any.",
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
