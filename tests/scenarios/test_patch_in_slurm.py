"""Patch day and sick GPUs under a real Slurm with real jobs."""

import gzip
import re
import time
from datetime import datetime, timedelta

import pytest

from tests.lab import slurm
from tests.lab.mirror.catalogue import KERNELS
from tests.lab.slurm import wait_for
from tests.scenarios.linux import DRIVER_ONLY, kernel, outdated, run, standin, start, working_driver

OLD, NEW = "580.82.07", "580.95.05"
SLURM = DRIVER_ONLY | {
    "debuglab_scheduler": "slurm",
    "debuglab_batch": [1, "50%"],
    "nvidia_driver_version": "580",
}
_BUG_REPORT = """#!/bin/sh
[ "$1 $2" = "--safe-mode --output-file" ] || exit 1
echo the logs | gzip >"$3.gz"
"""


@pytest.fixture(scope="module")
def model(shared_lab):
    return outdated(shared_lab, OLD, image=slurm.IMAGE)


def is_in_service(cluster, node):
    return cluster.state(node) in (("IDLE", ""), ("ALLOCATED", ""))


def log_xid(node, number):
    node.write(
        "/var/lib/standin/dmesg", f"[{time.monotonic():.6f}] NVRM: Xid (PCI:0000:1a:00): {number}, pid=7\n"
    )


@pytest.mark.long
def test_four_nodes_get_a_new_kernel_and_driver_and_no_job_is_lost(shared_lab, bed):
    cluster, nodes = bed
    with start(shared_lab, nodes, playbook="patch", **SLURM) as playbook:
        while playbook.poll() is None:
            # The queue is never empty, and a job fails if the driver does not work at its start or at its end.
            if sum(state == "PENDING" for state, *__ in cluster.jobs().values()) < 2:
                cluster.submit("nvidia-smi -q -x && sleep 6 && nvidia-smi -q -x")
            time.sleep(0.5)
        output = playbook.stdout.read()
    assert playbook.returncode == 0, output
    assert [(kernel(node), working_driver(node)) for node in nodes] == [(KERNELS[1], NEW)] * 4
    wait_for(lambda: all(state not in ("PENDING", "RUNNING") for state, *__ in cluster.jobs().values()))
    jobs = cluster.jobs()
    assert len(jobs) > 8 and {job[:2] for job in jobs.values()} == {("COMPLETED", 0)}, jobs
    assert all(is_in_service(cluster, node) for node in nodes)
    for node in nodes:
        steps = re.findall(
            rf"{node.name}: (?:batch \d+: )?(installing kernel|drain|rebooting|resumed)", output
        )
        assert list(dict.fromkeys(steps)) == ["installing kernel", "drain", "rebooting", "resumed"], output


@pytest.mark.long
def test_a_deadline_in_the_middle_leaves_every_node_in_service(shared_lab, bed):
    cluster, (idle, *busy) = bed
    jobs = [cluster.submit("sleep 1000", node) for node in busy]
    wait_for(lambda: all(cluster.state(node)[0] == "ALLOCATED" for node in busy))
    deadline = datetime.now() + timedelta(seconds=120)
    findings = run(
        shared_lab, "patch", [idle, *busy], fails=True, debuglab_deadline=f"{deadline:%T}", **SLURM
    )
    assert "draining; waiting" in run.last.stdout
    assert (kernel(idle), working_driver(idle), findings[idle.name]) == (KERNELS[1], NEW, {})
    assert all(is_in_service(cluster, node) for node in (idle, *busy))
    assert [cluster.jobs()[job][:2] for job in jobs] == [("RUNNING", 0)] * 3
    for node in busy:
        assert "run.deadline" in findings[node.name]
        node.run("standin boot")
        assert (kernel(node), working_driver(node)) == (KERNELS[0], OLD)


@pytest.mark.long
def test_drain_takes_out_a_sick_node_but_not_for_a_users_xid_nor_for_many_at_once(shared_lab, bed):
    cluster, nodes = bed
    sick, crashed, *others = nodes
    job = cluster.submit("sleep 1000", sick)
    wait_for(lambda: cluster.state(sick)[0] == "ALLOCATED")
    for node in (sick, *others):
        log_xid(node, 48)
    log_xid(crashed, 31)
    findings = run(shared_lab, "provision", nodes, fails=True, debuglab_health="repair", **SLURM)
    assert "3 of 4 hosts" in findings[sick.name]["health.many_hosts"]["found"]
    assert all(is_in_service(cluster, node) for node in nodes)

    for node in others:
        node.run("rm /var/lib/standin/dmesg")
    boots = standin(sick)["boots"]
    run(shared_lab, "provision", nodes, fails=True, debuglab_health="drain", **SLURM)
    assert "health.xid: Xid 48" in cluster.state(sick)[1] and standin(sick)["boots"] == boots
    assert cluster.jobs()[job][:2] == ("RUNNING", 0)
    assert all(is_in_service(cluster, node) for node in (crashed, *others))


@pytest.mark.long
def test_repair_reboots_an_empty_node_at_most_twice_and_then_fetches_the_bug_report(shared_lab, bed):
    cluster, (cured, broken, *__) = bed
    boots = standin(cured)["boots"]

    def repair(node, fails):
        return run(shared_lab, "provision", [node], fails=fails, debuglab_health="repair", **SLURM)[node.name]

    for node in (cured, broken):
        node.run("standin set 0 remap_pending Yes")
    cured.write("/var/lib/standin/at-boot/remap", "/opt/standin/standin set 0 remap_pending No")
    job = cluster.submit("sleep 12", cured)
    wait_for(lambda: cluster.state(cured)[0] == "ALLOCATED")
    assert repair(cured, fails=False) == {}
    assert cluster.jobs()[job][:2] == ("COMPLETED", 0) and standin(cured)["boots"] == boots + 1
    wait_for(lambda: is_in_service(cluster, cured))

    broken.write("/usr/bin/nvidia-bug-report.sh", _BUG_REPORT, 0o755)
    for __ in range(2):
        assert "run.worse" not in repair(broken, fails=True)
        assert standin(broken)["boots"] == boots + 2
        assert cluster.state(broken)[1].startswith("debuglab: health.memory_repair")
    (report,) = shared_lab.folder.glob(f"reports/bug-reports/{broken.name}-*.log.gz")
    assert gzip.decompress(report.read_bytes()) == b"the logs\n" and report.stat().st_mode & 0o077 == 0

    broken.run("standin set 0 remap_pending No")
    assert repair(broken, fails=False) == {}
    wait_for(lambda: is_in_service(cluster, broken))
