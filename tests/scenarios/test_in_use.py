"""A change of driver meets hosts that are in use, each in its own way. One provision serves all."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.lab import images, mirror
from tests.lab.slurm import wait_for
from tests.scenarios.linux import (
    DRIVER_ONLY,
    packages,
    read_until,
    standin,
    start,
    with_driver,
    working_driver,
)

OLD, NEW = "580.82.07", "580.95.05"
_AS_ALICE = "setpriv --reuid alice --regid alice --init-groups"
_COMPUTING = """python3 -c 'import time
while True: sum(range(1000000)); time.sleep(0.05)'"""
# Stand-ins that answer as systemd 252 and later do, on a host whose `who` knows nobody.
_LOGIND = """mkdir -p /run/systemd/seats; cd /usr/local/bin
cat >loginctl <<'END'
#!/bin/sh
case $1 in
list-sessions) echo '     2 1001 alice seat0 tty2' ;;
show-session) printf 'Id=2\\nName=alice\\nService=gdm-password\\nLeader=4000000\\nClass={kind}\\nState=active\\n' ;;
esac
END
cat >busctl <<'END'
#!/bin/sh
echo '{{"type":"a(ssssuu)","data":[[["shutdown:sleep","backup","copying","{mode}",0,9]]]}}'
END
chmod +x loginctl busctl"""
_HOLD_LOCK = """python3 -c 'import fcntl, os, time
lock = open("{}", "w"); fcntl.lockf(lock, fcntl.LOCK_EX); open("/run/locked", "w")
while not os.path.exists("/run/release"): time.sleep(0.1)'"""
# dpkg finds this before the real one, and so somebody arrives while the packages are being changed.
_ARRIVING = f"""printf '#!/bin/sh\\nrm $0; {_AS_ALICE} tmux new -d\\nexec /usr/bin/dpkg-deb "$@"' >/usr/sbin/dpkg-deb
chmod +x /usr/sbin/dpkg-deb"""

# What is done to each host, and what the report has to name.
BUSY = {
    "gpu-job": ("standin job alice train.py", "train.py"),
    "ssh-alice": ("true", "alice is logged in"),
    "ssh-admin": ("true", "admin is logged in"),
    "tmux": (f"{_AS_ALICE} tmux new -d", "tmux"),
    "cpu-job": (f"{_AS_ALICE} {_COMPUTING} </dev/null >/dev/null 2>&1 &", "python3"),
    "no-utmp": (_LOGIND.format(kind="user", mode="delay"), "alice is logged in"),
    "inhibitor": (_LOGIND.format(kind="greeter", mode="block"), "backup (copying) blocks shutdown"),
    "unlisted": ("standin set 1 processes N/A", "are not listed"),
    "lost": ("standin set 1 lost yes", "has lost the GPU"),
    "apt-lock": (f"{_HOLD_LOCK.format('/var/lib/dpkg/lock-frontend')} >/dev/null 2>&1 &", "late.py"),
    "dnf-lock": (f"{_HOLD_LOCK.format('/var/lib/rpm/.rpm.lock')} >/dev/null 2>&1 &", "late.py"),
    "arriving": (_ARRIVING, "tmux"),
}
IDLE = {
    "desktop": "standin job root Xorg --type G; standin job alice gnome-remote-desktop-daemon --type C+G\n"
    + _LOGIND.format(kind="greeter", mode="delay"),
    "agent": f"{_AS_ALICE} ssh-agent >/dev/null 2>&1",
    "waited-for": "standin job alice short.py",
}


@pytest.fixture(scope="module")
def fleet(shared_lab):
    lab, two = shared_lab, ("h100", "h100")
    models = {
        "apt": with_driver(lab, OLD, image=images.TMUX, gpus=two),
        "dnf": with_driver(lab, OLD, "rhel9"),
    }
    scripts = {name: script for name, (script, __) in BUSY.items()} | IDLE
    hosts = {name: lab.add(name, models["dnf" if name.startswith("dnf") else "apt"]) for name in scripts}
    for name, script in scripts.items():
        hosts[name].run(script)
    logins = [
        subprocess.Popen(
            [lab.folder / "ssh", "-T", f"{user}@{hosts[f'ssh-{user}'].address}", "touch /tmp/in; sleep 999"]
        )
        for user in ("alice", "admin")
    ]
    wait_for(lambda: all(hosts[f"ssh-{user}"].path("/tmp/in").exists() for user in ("alice", "admin")))
    before = {name: (packages(host), standin(host)["boots"]) for name, host in hosts.items()}
    own = {"waited-for": {"debuglab_wait": 600}}
    with start(
        lab, list(hosts.values()), host_variables=own, nvidia_driver_version=NEW, **DRIVER_ONLY
    ) as playbook:
        output = read_until(
            playbook, "apt-lock: batch 1: preparing", "dnf-lock: batch 1: preparing", "waited-for: waiting"
        )
        for name in ("apt-lock", "dnf-lock"):
            hosts[name].run("standin job alice late.py; touch /run/release")
        hosts["waited-for"].run("standin idle")
        output += playbook.communicate()[0]
    yield SimpleNamespace(
        hosts=hosts, before=before, output=output, rc=playbook.returncode, report=lab.report()
    )
    for login in logins:
        login.kill()
        login.wait()


@pytest.mark.parametrize("name", BUSY)
def test_a_host_in_use_keeps_its_packages_and_its_cuda(fleet, name):
    host = fleet.hosts[name]
    assert (packages(host), standin(host)["boots"]) == fleet.before[name], fleet.output
    assert working_driver(host) == OLD
    assert any(BUSY[name][1] in f["found"] + f["why"] for f in fleet.report[name]["findings"]), fleet.output
    assert fleet.rc != 0 and not host.path("/var/lib/debuglab/change.json").exists()


@pytest.mark.parametrize("name", IDLE)
def test_an_idle_host_gets_its_change(fleet, name):
    assert working_driver(fleet.hosts[name]) == NEW, fleet.output
    assert fleet.report[name]["verdict"] == "conforms"


def test_a_toolkit_is_not_removed_under_a_job(shared_lab):
    host = mirror.add_host(shared_lab, "toolkit")
    host.run("standin driver 580.82.07")
    toolkit = {"debuglab_profile": "local", "cuda_toolkit_source": "packages", "nsight_managed": False}
    with start(shared_lab, [host], cuda_toolkit_version="12.8", **toolkit) as playbook:
        playbook.communicate()
    host.run("standin job alice train.py")
    with start(shared_lab, [host], debuglab_state="absent", **toolkit) as playbook:
        output, __ = playbook.communicate()
    assert playbook.returncode != 0 and "train.py" in output
    assert "12.8" in host.run("/usr/local/cuda/bin/nvcc --version")
