"""What is next to be done to a host, whoever is in the way: first towards the inventory, or else back."""

from dataclasses import replace

from ..core.finding import Finding, Status
from ..core.judge import Judgement
from .claim import Restoring
from .situation import Situation
from .state import HostState
from .steps import DRIVER, Act, Step, Wait, keys_of, repair_keys
from .verdict import MAX_CHANGES, can_restore, changes_of, faults, restore_awaits_reboot, touched_gpus

_OF_THE_TOOLKIT = ("cuda_toolkit", "nsight")
_MAX_REBOOTS_OF_A_RESTORE = 2
_RESTORED = Finding("run.rolled_back", Status.PENDING, "the state before the change", "it waits for a reboot")


def work_in(judgement: Judgement, state: HostState) -> Step | None:
    """Repairs first, then one reboot for them all."""
    if changes_of(state) >= MAX_CHANGES:
        return None
    tried = set(state.tried.repairs)
    if untried := {role: due for role, due in judgement.repairs.items() if repair_keys({role: due}) - tried}:
        return Step(Act.REPAIR, repairs=untried)
    if keys_of(judgement.reboot_for) - set(state.tried.reboots):
        return Step(Act.REBOOT, reboot_for=judgement.reboot_for)
    return None


def _possible(now: Situation, state: HostState) -> Judgement:
    possible = now.now
    if Wait.USERS in state.gave_up and now.has_scheduler and not state.node_is_ready:
        harmless = {r: due for r, due in possible.repairs.items() if not Step(Act.REPAIR, {r: due}).disturbs}
        possible = replace(possible, repairs=harmless, reboot_for=[])
    if now.toolkit_needs_new_driver and DRIVER not in possible.repairs:
        # As the default toolkit it would build programs that the old driver can't run.
        repairs = {role: due for role, due in possible.repairs.items() if role not in _OF_THE_TOOLKIT}
        possible = replace(possible, repairs=repairs)
    return possible


def forward(now: Situation, state: HostState) -> tuple[Step | None, list[str]]:
    """The next piece of the change, and who is in its way."""
    possible, wanted = _possible(now, state), now.when_idle
    if state.is_stopped:
        # With no way back, the reboot is what may make CUDA work again.
        is_stranded = (
            state.has_failed
            and state.failures <= 1
            and now.harm
            and now.driver_awaits_reboot
            and not can_restore(now, state)
        )
        if not is_stranded:
            return None, []
        possible, wanted = replace(possible, repairs={}), replace(wanted, repairs={})
    work = work_in(possible, state)
    when_idle = work if Wait.USERS in state.gave_up else work_in(wanted, state)
    return when_idle, [] if when_idle == work else now.obstacles or ["somebody"]


def back(now: Situation, state: HostState, restoring: Restoring) -> tuple[Step | None, list[str]]:
    """The next piece of the restore, and who is in its way."""
    if state.failures or Wait.USERS in state.gave_up:
        return None, []
    # GPUs that a bad driver hides can't have been given a job, so only those who are seen count here.
    users = now.users if now.desired["debuglab_reboot"] == "if_idle" and now.may_reboot else []
    modes = now.baseline.modes_to_set(now.host) if touched_gpus(state) and not now.jobs else {}
    if modes and Act.SET_MODES not in state.since(Act.REBOOT):
        return Step(Act.SET_MODES, modes=modes, reboot_for=[_RESTORED]), []
    if not restoring.undone_in_boot:
        if now.boot == now.baseline.boot or not touched_gpus(state):
            # The old module is still loaded, and its jobs need their libraries back.
            return Step(Act.UNDO), []
        # Where CUDA does not start, nobody loses anything until the reboot.
        return Step(Act.UNDO, reboot_for=[_RESTORED]), list(
            dict.fromkeys(now.jobs + ([] if now.cuda_fault else users))
        )
    reboots = state.since(Act.UNDO).count(Act.REBOOT)
    may_help = (
        touched_gpus(state) and faults(now, state) and now.boot == restoring.undone_in_boot and not reboots
    )
    if (
        now.may_reboot
        and reboots < _MAX_REBOOTS_OF_A_RESTORE
        and (restore_awaits_reboot(now, state) or may_help)
    ):
        return Step(Act.REBOOT, reboot_for=[_RESTORED]), users
    return None, []
