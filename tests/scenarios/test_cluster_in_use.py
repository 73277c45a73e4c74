"""A real Slurm whose nodes run a monitor and an exporter's container, and that has other users than debuglab."""

import threading

import pytest

from tests.killing import kill_family
from tests.lab import engines, images, mirror, slurm
from tests.lab.mirror.catalogue import HANGING, MISCOMPUTING, NOT_BUILDING, NOT_LOADING, NOT_STARTING
from tests.lab.slurm import wait_for
from tests.scenarios.linux import provision, read_until, run, standin, start, whole_state, working_driver

OLD, NEW = "570.172.08", "580.95.05"
IMAGE = images.Image("slurm-engines", slurm.IMAGE.packages, parent=engines.IMAGE)
SERVER = {"debuglab_profile": "server", "nvidia_driver_version": OLD, "cuda_toolkit_version": "12.8"}
SLURM = SERVER | {"debuglab_scheduler": "slurm", "debuglab_batch": [1, "50%"]}
UPGRADE = SLURM | {"nvidia_driver_version": NEW, "cuda_toolkit_version": "13.0"}
JOB = "nvidia-smi -q -x && sleep 3 && nvidia-smi -q -x"
_UNTIL_TOLD = "until test -e /tmp/end; do sleep 0.2; done"


@pytest.fixture(scope="module")
def model(shared_lab):
    host = mirror.add_host(shared_lab, "model", gpus=("h100", "h100"), image=IMAGE)
    provision(shared_lab, [host], **SERVER)
    return shared_lab.freeze(host)


@pytest.fixture
def bed(shared_lab, model):
    number = shared_lab.next_number()
    head, *nodes = shared_lab.add_many([f"{name}{number}" for name in ("head", "a", "b", "c")], model)
    for node in nodes:
        engines.start_exporter(node, gpus=2)
        # debuglab knows the first by its name, and the second only by what it does.
        node.run("standin monitor nv-hostengine; standin monitor site-monitor")
    yield slurm.Cluster(head, nodes), nodes
    for host in (head, *nodes):
        host.stop()


def states(cluster, nodes):
    return [(working_driver(node), *cluster.state(node)) for node in nodes]


def test_an_upgrade_accepts_and_resumes_every_node_and_loses_no_job(shared_lab, bed):
    cluster, nodes = bed
    ended = threading.Event()

    def stream():
        while not ended.wait(1):
            for __ in range(2 - sum(job[0] == "PENDING" for job in cluster.jobs().values())):
                cluster.submit(JOB)

    feeder = threading.Thread(target=stream)
    feeder.start()
    try:
        wait_for(lambda: all(cluster.state(node)[0] == "ALLOCATED" for node in nodes))
        provision(shared_lab, nodes, **UPGRADE)
    finally:
        ended.set()
        feeder.join()
    wait_for(lambda: states(cluster, nodes) == [(NEW, "IDLE", "")] * 3)
    wait_for(lambda: not {"PENDING", "RUNNING", "COMPLETING"} & {job[0] for job in cluster.jobs().values()})
    jobs = cluster.jobs()
    print(f"{len(jobs)} jobs")
    assert {job[:2] for job in jobs.values()} == {("COMPLETED", 0)} and len(jobs) > 10
    for node in nodes:
        assert "13.0" in node.run("/usr/local/cuda/bin/nvcc --version")
        assert [result["outcome"] for result in shared_lab.report()[node.name]["acceptance"].values()] == [
            "passed"
        ] * 2


@pytest.mark.long
def test_each_bad_release_changes_one_node_which_ends_as_it_began(shared_lab, bed):
    cluster, (first, *others) = bed
    before, untouched = whole_state(first), [whole_state(node) | {standin(node)["boots"]} for node in others]
    waivers = [
        {"check": id, "reason": "known", "until": "2999-01-01"} for id in ("driver.imex", "driver.cuda_init")
    ]
    wanted = UPGRADE | {"debuglab_waivers": waivers, "verify_proof_timeout": 10}
    for release in (NOT_BUILDING, NOT_LOADING, NOT_STARTING, MISCOMPUTING, HANGING):
        found = run(
            shared_lab,
            "provision",
            [first, *others],
            fails=True,
            **wanted | {"nvidia_driver_version": release},
        )
        assert release in found[first.name]["run.rolled_back"]["found"], run.last.stdout
        assert whole_state(first) ^ before == set(), run.last.stdout
        assert [whole_state(node) | {standin(node)["boots"]} for node in others] == untouched
        wait_for(lambda: states(cluster, [first, *others]) == [(OLD, "IDLE", "")] * 3)


@pytest.mark.long
def test_a_sick_node_goes_last_and_stays_out_and_a_lost_gpu_is_not_waited_for(shared_lab, bed):
    cluster, nodes = bed
    sick, lost, healthy = nodes
    sick.run("standin set 0 recovery Reset")
    lost.run("standin set 1 lost yes")
    wanted = UPGRADE | {"debuglab_wait": 172800}
    run(shared_lab, "provision", nodes, "--check", fails=None, **wanted)
    assert (
        "no drain can clear this: nvidia-smi has lost" in shared_lab.report()[lost.name]["plan"]["deferred"]
    )
    run(shared_lab, "provision", nodes, fails=True, **wanted)
    output = run.last.stdout
    assert output.index(f"{healthy.name}: batch 1: resumed") < output.index(f"{sick.name}: batch 2: drained")
    assert f"{lost.name}: drain" not in output and cluster.state(lost) == ("IDLE", "")
    state, reason = cluster.state(sick)
    assert "DRAIN" in state and reason.startswith("debuglab: health.recovery")

    sick.run("standin set 0 recovery None")
    provision(shared_lab, [sick], **wanted)
    wait_for(lambda: cluster.state(sick) == ("IDLE", ""))


@pytest.mark.long
def test_a_failed_epilog_an_administrators_resume_and_a_killed_drain(shared_lab, bed):
    cluster, nodes = bed
    failing, resumed, left = nodes
    for node in nodes:
        node.write("/etc/slurm/epilog", f"#!/bin/sh\nexit {int(node is failing)}\n", 0o755)
    cluster.reconfigure("Epilog=/etc/slurm/epilog")
    for node in nodes:
        cluster.submit(_UNTIL_TOLD, node)
    wait_for(lambda: all(cluster.state(node)[0] == "ALLOCATED" for node in nodes))
    with start(shared_lab, nodes, **UPGRADE | {"debuglab_batch": ["100%"]}) as playbook:
        read_until(playbook, *(f"{node.name}: draining" for node in nodes))
        cluster.head.run(f"scontrol update nodename=n-{resumed.name} state=resume")
        failing.write("/tmp/end", "")
        output = read_until(playbook, f"{resumed.name}: blocked", f"{failing.name}: batch 1: blocked")
        kill_family(playbook.pid)
    assert "DRAIN" in cluster.state(failing)[0] and "Failed while" in cluster.state(failing)[1], output
    assert states(cluster, [resumed]) == [(OLD, "ALLOCATED", "")]

    found = run(shared_lab, "audit", [left, resumed], fails=True, **SLURM)
    assert (list(found[left.name]), found[resumed.name]) == (["scheduler.in_service"], {})
    provision(shared_lab, [left], **SLURM)
    wait_for(lambda: states(cluster, [left]) == [(OLD, "ALLOCATED", "")])
