"""What the lab's Slurm 22.05 can't show. The formats are those of src/api/config_info.c and node_mgr.c in 25.11."""

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.schedulers import slurm, slurm_power

_POWER = {"SuspendProgram": "/opt/off", "SuspendTime": "600 sec", "SuspendExcStates": "(null)"}


def refusal(**settings):
    def scontrol(*arguments):
        if "hostnames" in arguments:
            return arguments[-1].replace(",", "\n")
        if "partition" in arguments:
            return (
                "PartitionName=gpu State=UP ResumeTimeout=GLOBAL SuspendTimeout=GLOBAL SuspendTime=GLOBAL\n"
            )
        return "".join(f"{name:<23} = {value}\n" for name, value in (_POWER | settings).items())

    return slurm_power.refusal("n1", "   Partitions=gpu \n", scontrol)


@pytest.mark.parametrize(
    "settings",
    [
        {"SuspendProgram": "(null)"},
        {"SuspendTime": "INFINITE"},
        {"SuspendExcStates": "down,drain"},
        {"SuspendExcNodes": "n2,n3:1,n1"},
    ],
)
def test_an_exempt_node_may_be_drained(settings):
    assert refusal(**settings) is None


@pytest.mark.parametrize(
    "settings", [{"SuspendExcStates": "DOWN"}, {"SuspendExcNodes": "n1,n2:1"}, {"SuspendExcNodes": "n10"}]
)
def test_an_exemption_that_misses_the_drained_node_does_not_count(settings):
    assert "DRAIN to SuspendExcStates" in refusal(**settings)


def test_parallelcluster_is_refused_even_without_power_saving():
    program = "/opt/parallelcluster/scripts/slurm/slurm_suspend"
    assert "ParallelCluster" in refusal(SuspendProgram=program, SuspendTime="INFINITE")


@pytest.mark.parametrize(
    ("state", "reason", "drained_by", "has_failed"),
    [
        ("DOWN+DRAIN", "debuglab: maintenance : Not responding", "us", False),
        ("DOWN+FAIL", "debuglab: waiting for jobs (7): maintenance : Not responding", "others", True),
        ("IDLE+DRAIN", "Kill task failed", "others", False),
    ],
)
def test_whose_drain_it_is(state, reason, drained_by, has_failed):
    node = slurm.parse_node(
        "n1", f"   State={state} ThreadsPerCore=1\n   Reason={reason} [root@2026-01-01]\n", ""
    )
    assert (node.drained_by, bool(node.failure)) == (drained_by, has_failed)
