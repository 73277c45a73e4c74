from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.activity import (
    blocking_containers,
    gpu_jobs,
    idle_holders,
    may_reload_systemd,
    other_users,
)

from tests.hosts import activity, desired, host, job, smi, system


def process(name, user="root", pid=4242, **changes):
    row = {"pid": pid, "name": name, "user": user, "started": 500, "in_slurm_job": False, "container": None}
    return row | {"has_context": False} | changes


def inside(*names, is_pod=False, started=100):
    return {"names": names, "is_pod": is_pod, "started": started}


def holding(*rows, **probes):
    return host(nvidia_smi=smi(rc=18, output="", holders=rows), **probes)


def listed(row, **probes):
    return host(nvidia_smi=smi(job(row["name"]), processes=[row]), **probes)


def computing(row):
    return host(activity=activity(work=[row]))


def in_container(row, **programs):
    first = row | {"container": row["container"] or inside(), "parents": [], "childless": [row["name"]]}
    return host(activity=activity(gpu_containers=[first | programs]))


def users(wanted, surveyed):
    return gpu_jobs(wanted, surveyed) + other_users(wanted, surveyed)


@pytest.mark.parametrize("shown_as", [holding, listed, computing, in_container])
@pytest.mark.parametrize(
    ("row", "not_work", "is_busy"),
    [
        (process("python"), [], True),
        (process("nv-hostengine"), [], False),
        (process("nvidia_gpu_expo"), [], False),
        (process("nvtop-trainer"), [], True),
        (process("WekaNode"), ["weka*"], False),
        (process("site-gpu-teleme"), ["site-gpu-telemetry"], False),
        (process("site-gpu-teleme"), ["site-gpu-telemetry-*"], False),
        (process("site-gpu-teleme"), ["*-exporter"], True),
        (process("site"), ["site-gpu-telemetry"], True),
        (process("trainXpy"), ["train.py"], True),
        (process("python", container=inside("probe-x7k2p", "main")), ["probe-*"], False),
        (process("python", container=inside("notebook")), ["probe-*"], True),
    ],
)
def test_monitors_and_named_things_are_no_work(shown_as, row, not_work, is_busy):
    assert bool(users(desired(debuglab_not_work=not_work), shown_as(row))) == is_busy


def test_an_exporters_container_is_no_work_but_a_job_in_it_is():
    row = process("python", container=inside("docker.dcgm-exporter.service"))
    assert not users(desired(), holding(row)) and not users(desired(), in_container(row))
    assert not may_reload_systemd(in_container(row))
    assert users(desired(), listed(row)) and users(desired(), computing(row))
    assert users(desired(), holding(row | {"has_context": True}))


@pytest.mark.parametrize(
    ("parents", "childless", "is_busy"),
    [
        (["bash"], ["dcgm-exporter"], False),
        (["bash"], ["dcgm-exporter", "python"], True),
        (["python"], ["nvidia-smi"], True),
        ([], ["dcgm-exporter", "bash"], True),
    ],
)
def test_a_container_is_judged_by_all_that_runs_in_it(parents, childless, is_busy):
    surveyed = in_container(process("dcgm-exporter"), parents=parents, childless=childless)
    assert bool(blocking_containers(desired(), surveyed)) == is_busy


@pytest.mark.parametrize(("is_pod", "is_busy"), [(True, False), (False, True)])
def test_on_kubernetes_only_a_pod_may_keep_its_gpu(is_pod, is_busy):
    surveyed = in_container(process("plugin", container=inside(is_pod=is_pod)))
    assert bool(users(desired(debuglab_scheduler="kubernetes"), surveyed)) == is_busy


def test_a_holder_that_had_no_job_is_none_until_it_is_another_or_makes_a_context():
    agent, trainer = process("agent", pid=7), process("python", has_context=True)
    before = host(nvidia_smi=smi(job(), holders=[agent, trainer]))
    wanted = replace(desired(), idle_holders=idle_holders(before))
    assert gpu_jobs(wanted, holding(agent, trainer)) == ["python (pid 4242, root)"]
    assert gpu_jobs(desired(), holding(agent))
    assert gpu_jobs(wanted, holding(agent | {"has_context": True}))
    assert gpu_jobs(wanted, holding(agent | {"started": 501}))
    assert gpu_jobs(wanted, holding(agent, system=system(boot_id="boot-2")))
    assert not idle_holders(holding(agent))


def test_a_desktop_that_had_a_context_all_along_is_no_job():
    desktop = process("gnome-shell", has_context=True)
    before = host(nvidia_smi=smi(job("gnome-shell", "C+G"), holders=[desktop]))
    assert not gpu_jobs(replace(desired(), idle_holders=idle_holders(before)), holding(desktop))


def test_a_holder_is_a_job_when_nvidia_smi_exits_0_without_an_answer():
    assert gpu_jobs(desired(), host(nvidia_smi=smi(output="", holders=[process("agent")])))


@pytest.mark.parametrize("rc", [0, 14])
def test_a_mere_holder_is_no_job_while_nvidia_smi_answers(rc):
    assert not gpu_jobs(desired(), host(nvidia_smi=smi(rc=rc, holders=[process("agent")])))


@pytest.mark.parametrize(
    ("scheduler", "row", "stays"),
    [
        ("slurm", process("slurmstepd", in_slurm_job=True), False),
        ("slurm", process("tmux", "alice"), False),
        ("slurm", process("tmux", "bob"), True),
        ("slurm", process("service"), True),
        ("slurm", process("python", container=inside(started=301)), False),
        ("slurm", process("python", container=inside(started=299)), True),
        ("kubernetes", process("python", container=inside(is_pod=True)), False),
        ("kubernetes", process("python", "alice", container=inside(started=301)), True),
        ("none", process("python", "alice", in_slurm_job=True), True),
    ],
)
def test_what_a_drain_leaves(scheduler, row, stays):
    lock = {"who": "it", "why": "saving", "process": row}
    jobs = {"users": ["alice"], "first_started": 300}
    surveyed = listed(row, activity=activity(work=[row], inhibitors=[lock], slurm_jobs=jobs))
    wanted = desired(debuglab_scheduler=scheduler)
    assert len(users(wanted, surveyed)) == 3
    assert len(users(replace(wanted, as_if_drained=True), surveyed)) == 3 * stays


def test_a_drain_ends_only_the_logins_of_those_who_have_a_job():
    jobs = {"users": ["alice"], "first_started": 300}
    surveyed = host(logins=["alice", "bob"], activity=activity(slurm_jobs=jobs))
    wanted = replace(desired(debuglab_scheduler="slurm"), as_if_drained=True)
    assert other_users(wanted, surveyed) == ["bob is logged in"]
