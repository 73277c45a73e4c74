"""The module scheduler_node, run directly against a real Slurm and a real kube-apiserver."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.lab import kubernetes, slurm
from tests.lab.slurm import wait_for
from tests.playbooks import ROOT

_MODULE = "ansible_collections.debuglab.cuda.plugins.modules.scheduler_node"
_HOOKS = "Prolog=/etc/slurm/prolog\nEpilog=/etc/slurm/epilog"
_POWER = "SuspendProgram=/bin/true\nResumeProgram=/bin/true\n"
_UNTIL_TOLD = "until rm /tmp/end; do sleep 0.1; done"
_EMPTY_DIR = [{"name": "tmp", "emptyDir": {}}]


def call(environment, check=False, **options):
    options = {name: value for name, value in options.items() if value is not None}
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": options | {"_ansible_check_mode": check}})
    environment = os.environ | environment | {"PYTHONPATH": str(ROOT / "collections")}
    done = subprocess.run(
        [sys.executable, "-m", _MODULE],
        input=arguments,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    result = json.loads(done.stdout or pytest.fail(done.stderr))
    return result | result.get("node", {})


class Bed:
    """One Slurm node. Its commands run on the head, through a folder that only `path` names."""

    def __init__(self, lab, folder):
        self.head, self.node = lab.add_many(["head", "gpu"], slurm.IMAGE)
        for hook in ("prolog", "epilog"):
            self.hook(hook, "true")
        self.cluster, self.folder = slurm.Cluster(self.head, [self.node], _HOOKS), folder
        for program in ("scontrol", "squeue"):
            command = self.head.command(f'exec {program} "$@"')
            script = f"import os, sys\nos.execvp({command[0]!r}, {command!r} + sys.argv)\n"
            (folder / program).write_text(f"#!{sys.executable} -IS\n{script}")
            (folder / program).chmod(0o755)

    def __call__(self, state=None, **options):
        return call({}, scheduler="slurm", names=["gpu"], path=str(self.folder), state=state, **options)

    def hook(self, name, script):
        self.node.write(f"/etc/slurm/{name}", f"#!/bin/sh\n{script}\n", 0o755)

    def update(self, change):
        self.head.run(f"scontrol update nodename=n-gpu {change}")

    def state(self):
        return self.cluster.state(self.node)

    def start_job(self):
        job = self.cluster.submit(_UNTIL_TOLD)
        wait_for(lambda: self.node.succeeds("ps -u alice"))
        return job

    def end_job(self):
        self.node.run("setpriv --reuid alice touch /tmp/end")
        wait_for(lambda: not self.head.run("squeue --noheader --nodelist n-gpu"))

    def reboot(self):
        started = self()["agent_started"]
        self.node.run("sleep 1; sh /var/lib/standin/at-boot/slurmd </dev/null >/dev/null 2>&1")
        wait_for(lambda: self()["agent_started"] != started)


# Each test gets a new cluster, because a node that has failed does not always become idle again.
@pytest.fixture
def bed(lab, tmp_path):
    return Bed(lab, tmp_path)


def test_a_job_finishes_no_other_starts_and_our_reboot_is_no_failure(bed):
    job = bed.start_job()
    assert not bed("drained_if_empty")["changed"] and not bed("kept_drained")["changed"]
    assert bed("drained")["drained_by"] == "us" and not bed("kept_drained")["changed"]
    assert bed.head.run("sinfo -R --noheader").startswith("debuglab: ")
    queued = bed.cluster.submit("true")
    bed.head.run("scontrol reconfigure")
    bed.end_job()
    assert bed("kept_drained")["jobs"] == [] and bed.state() == ("IDLE+DRAIN", "debuglab: maintenance")
    bed.reboot()
    assert [bed.cluster.jobs()[id][:2] for id in (job, queued)] == [("COMPLETED", 0), ("PENDING", 0)]
    resumed = bed("resumed")
    assert (resumed["changed"], resumed["drained_by"], resumed["failure"]) == (True, None, None)


@pytest.mark.parametrize("state", ["kept_drained", "resumed"])
def test_a_failed_epilog_survives_our_resume(bed, state):
    bed.start_job()
    bed("drained")
    bed.hook("epilog", "exit 1")
    bed.end_job()
    before = bed.state()
    assert "Epilog" in bed()["failure"] and bed(state, check=True)["changed"] and bed.state() == before
    seen = bed(state)
    assert seen["drained_by"] == "others" and seen["failure"] in bed.state()[1]
    assert not bed.state()[1].startswith("debuglab: ")
    later = bed("resumed")
    assert (later["changed"], later["failure"]) == (False, seen["failure"]) and "DRAIN" in bed.state()[0]


@pytest.mark.parametrize("flags", ["", "PrologFlags=Alloc"])
def test_a_failed_prolog_survives_our_resume(bed, flags):
    bed.cluster.reconfigure(f"{_HOOKS}\n{flags}")
    bed.hook("prolog", f"touch /tmp/prolog; {_UNTIL_TOLD}; exit 1")
    job = bed.cluster.submit("true")
    wait_for(lambda: bed.node.succeeds("rm /tmp/prolog"))
    bed("drained")
    bed.end_job()
    assert f"Job {job} " in bed("resumed")["failure"] and "Prolog" in bed.state()[1]


def test_a_health_check_that_keeps_our_reason_is_seen(bed):
    bed.start_job()
    # This is what LBNL's Node Health Check does to a node that has somebody else's reason.
    bed.update(f"state=drain reason='{bed('drained')['reason']}'")
    assert "health check" in bed("resumed")["failure"] and "DRAIN" in bed.state()[0]


def test_a_node_that_crashes_under_its_job_stays_out(bed):
    bed.start_job()
    bed("drained")
    bed.reboot()
    assert "down" in bed("resumed")["failure"] and "DOWN" in bed.state()[0]


def test_polling_does_not_undo_an_administrators_resume(bed):
    bed.start_job()
    bed("drained")
    bed.update("state=resume")
    assert bed("kept_drained")["drained_by"] is None


@pytest.mark.parametrize(
    ("settings", "is_refused"),
    [
        ("", False),
        ("SuspendTime=9000", True),
        ("SuspendTime=9000\nSuspendExcNodes=n-gpu", False),
        ("SuspendTime=9000\nSuspendExcParts=all", False),
        ("PartitionName=green Nodes=ALL Hidden=YES SuspendTime=9000", True),
        ("SuspendTime=9000\nPartitionName=on Nodes=ALL SuspendTime=INFINITE", False),
    ],
)
def test_a_node_that_power_saving_could_switch_off_is_not_drained(bed, settings, is_refused):
    bed.cluster.reconfigure(_POWER + settings)
    node = bed("drained")
    assert ("SuspendExcNodes" in (node["refusal"] or "")) == is_refused
    assert node["drained_by"] == (None if is_refused else "us")


def test_a_missing_program_names_the_variable(tmp_path):
    if shutil.which("scontrol"):
        pytest.skip("this machine has Slurm")
    assert "debuglab_scheduler_path" in call({}, scheduler="slurm", names=["gpu"], path=str(tmp_path))["msg"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("kube-apiserver comes from conda-forge")
    with kubernetes.started(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started


def kube(cluster, name, state=None, **options):
    options |= {"scheduler": "kubernetes", "names": [name], "state": state, "path": str(cluster.programs)}
    return call({"KUBECONFIG": str(cluster.config)}, **options)


def test_local_data_is_evicted_only_when_that_is_allowed(cluster):
    cluster.add_node("a")
    cluster.add_pod("metrics", "a", "ReplicaSet", volumes=_EMPTY_DIR)
    cluster.add_pod("web", "a", "ReplicaSet")
    refused = kube(cluster, "a", "drained")
    assert "default/metrics" in refused["refusal"] and "debuglab_evict_local_data" in refused["refusal"]
    assert refused["drained_by"] is None and len(refused["jobs"]) == 2
    assert len(kube(cluster, "a", "kept_drained", evict_local_data=True)["jobs"]) == 2
    allowed = kube(cluster, "a", "drained", evict_local_data=True)
    assert (allowed["drained_by"], allowed["jobs"], allowed["refusal"]) == ("us", [], None)


def test_a_job_is_waited_for_and_a_pod_that_never_ends_is_not(cluster):
    cluster.add_node("b")
    cluster.add_pod("training", "b", "Job", volumes=_EMPTY_DIR)
    cluster.add_pod("shell", "b", None)
    cluster.add_pod("agent-1", "b", "ReplicaSet")
    cluster.add_pod("api", "b", "ReplicaSet")
    refusal = kube(cluster, "b", "drained")["refusal"]
    assert "default/shell" in refusal and "debuglab_not_work" in refusal and "training" not in refusal
    not_work = ["default/sh*", "agent-*"]
    assert len(kube(cluster, "b", "drained", not_work=not_work)["jobs"]) == 2
    cluster.set_status("pod", "training", {"phase": "Succeeded"})
    assert kube(cluster, "b", "kept_drained", not_work=not_work)["jobs"] == []
    assert cluster.get("pod", "shell") and cluster.get("pod", "agent-1") and not cluster.get("pod", "api")


def test_a_pod_in_a_namespace_that_is_being_deleted_is_waited_for(cluster):
    cluster.add_node("c")
    cluster.kubectl("create", "namespace", "old")
    cluster.add_pod("left", "c", "ReplicaSet", namespace="old")
    cluster.kubectl("delete", "namespace", "old", "--wait=false")
    [job] = kube(cluster, "c", "drained")["jobs"]
    assert "old/left" in job
