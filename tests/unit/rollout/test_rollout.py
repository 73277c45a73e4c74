import json
from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout import work
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.acceptance import (
    BUSY,
    DUE,
    KernelTest,
    Result,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.batches import Batches, Stage, batch_sizes
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.claim import Claim
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.situation import Situation
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.state import HostState
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rollout.steps import Act, Wait
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.reporting import has_failed
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.tags import TAGS, selected_by_tags
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import ROLES, judge

from tests import linux_hosts as linux
from tests.fleet_model import NEW, OLD, Fleet, Machine
from tests.hosts import FIXTURES, H100, desired, host, job, smi

RELEASED_CLAIM = (FIXTURES / "claim-of-e2e356b.json").read_text().strip()


def rolled_out(machine, scheduler="none", release="good"):
    """The steps of one host, less its claims, and how it ends."""
    run = Fleet({"a": machine}, ["1"], scheduler, release).start()
    while run.going:
        run.step("a")
    return " ".join(act for act in run.taken["a"] if act != Act.CLAIM), run.batches.stages["a"]


def test_a_node_is_prepared_before_the_drain_and_read_again_before_the_reboot():
    steps = "prepare drain install repair drain reboot test resume end"
    assert rolled_out(Machine(), "slurm") == (steps, Stage.DONE)


def test_a_host_that_fails_its_test_is_restored_and_tested_again():
    steps = "prepare install repair reboot test undo reboot test end"
    assert rolled_out(Machine(), release="computes wrongly") == (steps, Stage.WORSE)


@pytest.mark.parametrize("obstacle", [{"login": True}, {"job": "by hand"}])
def test_a_node_is_neither_drained_nor_waited_for_if_no_drain_can_clear_the_way(obstacle):
    assert rolled_out(Machine(**obstacle), "slurm") == ("end", Stage.DONE)


def test_no_kernel_runs_beside_a_schedulers_job():
    planned = KernelTest({"GPU-1": Result(DUE)})
    assert planned.with_busy_devices([]) == planned
    assert planned.with_busy_devices(["job 7"]).details(BUSY) == ["GPU-1: the node runs job 7"]


def test_a_repair_that_does_not_help_is_not_repeated_and_ends_the_rollout(monkeypatch):
    monkeypatch.setattr("tests.fleet_model.Run._repair", lambda *_: None)
    assert rolled_out(Machine(installed=NEW, loaded=NEW)) == ("repair end", Stage.FAILED)


@pytest.mark.parametrize(
    ("release", "job", "ending"), [("good", "by hand", NEW), ("computes wrongly", None, OLD)]
)
def test_a_host_that_its_user_has_rebooted_is_settled_by_the_next_run(release, job, ending):
    machine = Machine(is_controller=True)
    assert rolled_out(machine, release=release) == ("prepare install repair end", Stage.DONE)
    machine.loaded, machine.boots, machine.changed_since_boot, machine.job = NEW, 1, False, job
    machine.is_controller = False
    assert rolled_out(machine, release=release)[1] == (Stage.DONE if ending == NEW else Stage.WORSE)
    assert (machine.loaded, machine.claim, machine.journal) == (ending, "", None)


def test_the_claim_of_an_earlier_release_opens_and_its_change_is_finished():
    claim = Claim.parse(RELEASED_CLAIM, "it")
    assert (claim.change.baseline.driver, claim.change.owes_hook, claim.owner.pid) == (OLD, True, 4242)
    halfway = json.dumps(json.loads(RELEASED_CLAIM) | {"owes_hook": False})
    machine = Machine(installed=NEW, changed_since_boot=True, claim=halfway, drained_by="us")
    assert rolled_out(machine, "slurm") == ("repair drain reboot test resume end", Stage.DONE)
    assert (machine.loaded, machine.claim) == (NEW, "")


@pytest.mark.parametrize("text", ["\0\0", "[]", RELEASED_CLAIM[:-9], RELEASED_CLAIM.replace("4242", "null")])
def test_a_damaged_claim_is_named(text):
    with pytest.raises(UserError, match="its place, is damaged"):
        Claim.parse(text, "its place")


def test_a_toolkit_that_needs_the_new_driver_is_deferred_with_it():
    wanted = {"nvidia_driver_version": "580", "cuda_toolkit_managed": True, "cuda_toolkit_source": "packages"}
    old = "570.172.08"
    xml = H100.replace(str(host().smi.driver_version), old).replace(">13.0<", ">12.8<")
    probes = {"packages": linux.driver_packages(old), "driver_files": linux.driver_files(old, old)}
    busy = linux.server(nvidia_smi=smi(job(), xml=xml), toolkits=[], **probes)
    for release, roles in (("13.0", []), ("12.8", ["cuda_toolkit"])):
        now = Situation(linux.wanted(cuda_toolkit_version=release, **wanted), busy, TAGS, None)
        step, __ = work.next_change_step(now, HostState(gave_up=(Wait.USERS,)))
        assert list(step.repairs if step else ()) == roles


def queue(sizes, hosts="abcdef"):
    return Batches(sizes, dict.fromkeys(hosts, Stage.QUEUED))


def admitted(batches, moves_driver=True):
    waiting = [name for name, stage in batches.stages.items() if stage == Stage.QUEUED]
    return "".join(name for name in waiting if batches.may_change(name, False, moves_driver, False))


def test_batches_are_filled_in_order_whoever_asks_first():
    batches = queue(batch_sizes(["1", "50%"], 6))
    assert not batches.may_change("b", False, True, False)
    assert admitted(batches) == "a"
    batches.end("a", Stage.DONE, moved_driver=True)
    assert admitted(batches) == "bcd"


def test_a_first_batch_that_changed_no_driver_is_no_trial_of_it():
    batches = queue([1, 3])
    assert admitted(batches, moves_driver=False) == "a"
    batches.end("a", Stage.DONE)
    assert admitted(batches) == "b"


def test_a_slow_drain_lets_others_drain_up_to_the_largest_batch_and_a_free_host_pass():
    batches = Batches([1, 2], dict.fromkeys("abcd", Stage.BUSY))
    assert [batches.may_drain(name, 0) for name in "abc"] == [True, False, False]
    assert [batches.may_drain(name, clock) for name, clock in (("b", 60), ("c", 600))] == [True, False]
    assert batches.may_change("d", False, True, False)


def test_nodes_that_wait_for_the_administrators_reboot_do_not_empty_the_cluster():
    batches = queue([2])
    for name in admitted(batches):
        batches.end(name, Stage.PARKED, moved_driver=True)
    assert "a, b" in batches.why_stopped("c")


@pytest.mark.parametrize(
    ("run_tags", "skip_tags", "selected"),
    [
        (["tdr", "nsight"], [], ["nsight", "tdr", "reboot"]),
        (["all"], ["verify", "reboot"], list(ROLES)),
        (["tdr", "users"], ["boot", "verify_ssl"], ["tdr", "reboot"]),
        (["users"], [], []),
    ],
)
def test_tags_choose_roles_and_those_of_other_playbooks_pass(run_tags, skip_tags, selected):
    assert selected_by_tags(run_tags, skip_tags) == selected


@pytest.mark.parametrize("typed", ["nvidia-driver", "Reboot", "reboots", "gpu_modes", "trd", "cuda_tookit"])
def test_a_near_miss_of_a_tag_is_refused(typed):
    for run_tags, skip_tags in ((["tdr", typed], []), (["all"], [typed])):
        with pytest.raises(UserError, match=f"{typed}: did you mean"):
            selected_by_tags(run_tags, skip_tags)


def test_check_does_not_fail_a_host_that_conforms():
    waiver = {"check": "driver.responds", "reason": "known", "until": "2999-01-01"}
    broken = host(nvidia_smi=smi(rc=9, output=""))
    for waivers, fails in (([], True), ([waiver], False)):
        wanted = desired(debuglab_waivers=waivers)
        now = Situation(wanted, broken, ROLES, None)
        entry = entry_of(wanted, broken, now.now.findings)
        assert now.now.refused and has_failed(entry, now, {"purpose": "check", "selected": TAGS}) == fails


def test_a_role_that_tags_left_out_asks_for_no_reboot():
    wanted, saved = load_survey(FIXTURES / "format-1/debug_host", "original")
    output = saved.survey["nvidia_smi"]["output"].replace("<current_ecc>Enabled", "<current_ecc>Disabled")
    changed = {"nvidia_smi": {**saved.survey["nvidia_smi"], "output": output}}
    surveyed = Host(saved.survey | changed)
    wanted = replace(wanted, values={**wanted.values, "gpu_mode_ecc": True, "debuglab_reboot": "always"})
    assert judge(wanted, surveyed, ["gpu_mode"]).reboot_for
    assert (
        not judge(wanted, surveyed, ["nsight"]).reboot_for
        and not judge(wanted, surveyed, ["verify"]).reboot_for
    )
