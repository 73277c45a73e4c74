"""What keeps a host busy and what does not, from real processes, sessions and containers."""

import json
import subprocess
from dataclasses import replace

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.activity import (
    gpu_jobs,
    idle_holders,
    may_reload_systemd,
    other_users,
)

from tests.hosts import desired
from tests.lab import engines
from tests.lab.slurm import wait_for
from tests.scenarios.linux import standin

SECRET = "hunter2"
_AS_ALICE = "setpriv --reuid alice --regid alice --init-groups"
_BREAK_NVIDIA_SMI = "rm /usr/lib/*/libnvidia-ml.so.*"
_LOOP = f"touch /tmp/in; while :; do true {SECRET} && sleep 0.5; done"
# Slurm names its steps in this way.
_STEP = f"""bash -c 'exec -a "slurmstepd: [7.batch]" bash -c "{_AS_ALICE} yes >/dev/null; true"'"""


def own_playbook(lab, name, tasks):
    play = {"hosts": "all", "gather_facts": False, "become": True, "tasks": tasks}
    (lab.folder / name).write_text(yaml.safe_dump([play]))
    return lab.folder / name


def survey(lab, *hosts):
    save = {
        "content": "{{ seen.survey | to_json }}",
        "dest": f"{lab.folder}/{{{{ inventory_hostname }}}}.json",
    }
    tasks = [
        {"debuglab.cuda.survey": {}, "register": "seen"},
        {"ansible.builtin.copy": save, "delegate_to": "localhost", "become": False},
    ]
    done = lab.playbook(own_playbook(lab, "survey.yml", tasks), hosts=hosts)
    assert done.returncode == 0, done.stdout
    texts = [(lab.folder / f"{host.name}.json").read_text() for host in hosts]
    assert SECRET not in "".join(texts)
    return [Host(json.loads(text)) for text in texts]


def users(host, wanted=None):
    wanted = wanted or desired()
    return "; ".join(gpu_jobs(wanted, host) + other_users(wanted, host))


def gpu_host(lab, name, image=None):
    host = lab.add(name, image, gpus=["h100"])
    host.run("standin driver 580.82.07")
    return host


def test_monitors_are_no_jobs_even_when_nvidia_smi_fails(lab):
    host = gpu_host(lab, "watched", engines.IMAGE)
    host.run("standin monitor nv-hostengine; standin monitor site-gpu-telemetry; standin job alice old.py")
    host.run("standin boot")
    engines.start_exporter(host)
    host.spawn("setsid python3 -c 'import time; time.sleep(999)'")
    (idle,) = survey(lab, host)
    assert not users(idle) and not may_reload_systemd(idle)
    assert len(idle_holders(idle)) == 3

    host.run(f"standin job alice train.py; {_BREAK_NVIDIA_SMI}")
    (broken,) = survey(lab, host)
    job = f"train.py (pid {standin(host)['gpus'][0]['jobs'][0]['pid']}, alice)"
    assert "site-gpu-teleme" in users(broken)
    assert users(broken, replace(desired(), idle_holders=idle_holders(idle))) == job
    assert users(broken, desired(debuglab_not_work=["Site-GPU-Telemetry"])) == job
    host.run("standin idle; ! pgrep -x train.py")


def test_a_drain_clears_a_jobs_processes_and_containers_but_no_older_container(lab):
    host = gpu_host(lab, "node", engines.IMAGE)
    engines.start_exporter(host, "notebook")
    host.spawn(_STEP)
    wait_for(lambda: host.succeeds("[ $(ps -o times= -C yes) -ge 2 ]"))
    engines.start_exporter(host, "of-the-job")
    host.run("standin job alice train.py")
    (seen,) = survey(lab, host)
    assert all(name in users(seen) for name in ("in notebook", "in of-the-job", "train.py", "yes (pid"))
    drained = replace(desired(debuglab_scheduler="slurm"), as_if_drained=True)
    assert [user.rpartition(" in ")[2] for user in users(seen, drained).split("; ")] == ["notebook"]
    assert "notebook" not in users(seen, desired(debuglab_not_work=["note*"]))


@pytest.mark.parametrize("pipelining", [True, False])
def test_only_ansibles_own_sessions_are_no_logins(lab, pipelining):
    sessions = {
        "alice-loop": ("alice", "-tt", _LOOP),
        "admin-loop": ("admin", "-tt", _LOOP),
        "admin-python": ("admin", "-T", "touch /tmp/in; /bin/sh -c 'python3 && sleep 0'"),
    }
    hosts = {name: lab.add(name) for name in (*sessions, "second-controller")}
    clients = [
        subprocess.Popen(
            [lab.folder / "ssh", flag, f"{user}@{hosts[name].address}", script], stdin=subprocess.PIPE
        )
        for name, (user, flag, script) in sessions.items()
    ]
    waiting = {"ansible.builtin.shell": "touch /tmp/in; until [ -e /tmp/out ]; do sleep 0.2; done"}
    second = hosts["second-controller"]
    apart = {"ansible_control_path_dir": str(lab.folder / "cp2"), "ansible_pipelining": pipelining}
    with lab.start_playbook(
        own_playbook(lab, "wait.yml", [waiting]), hosts=[second], variables=apart
    ) as other:
        try:
            wait_for(lambda: all(host.path("/tmp/in").exists() for host in hosts.values()))
            found = list(map(users, survey(lab, *hosts.values())))
        finally:
            second.run("touch /tmp/out")
            other.communicate()
            for client in clients:
                client.kill()
                client.communicate()
    assert found == ["alice is logged in", "admin is logged in", "admin is logged in", ""]
    # The second controller's connection is still open, and idle.
    assert not users(*survey(lab, second))
