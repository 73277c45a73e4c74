"""A provision that is killed is finished by the next, and two at once do no damage."""

import subprocess
import sys
import time
from pathlib import Path

from tests.killing import kill_family
from tests.lab import images, mirror
from tests.playbooks import ROOT
from tests.scenarios.linux import BASE, packages, provision, run

VARIABLES = {"debug_firewall_clients": ["192.0.2.10"], "gpu_mode_compute_mode": "exclusive_process"}
# Each is a file that provision makes on the host, in their order. It is killed as soon as that is there.
MOMENTS = (
    "var/lib/debuglab/packages.json",
    "etc/apt/sources.list.d/cuda-*",
    "var/lib/dpkg/info/nvidia-*.list",
    "etc/apt/preferences.d/debuglab-*",
    "usr/local/cuda-*/bin/nvcc",
    "usr/local/cuda-*/bin/cuda-gdb",
    "etc/sysctl.d/90-*-debuglab.conf",
    "etc/debuglab/firewall-shut.nft",
    "etc/debuglab/gpu-modes.json",
    "proc/driver/nvidia/version",
)


def start(lab, host):
    inventory = lab.inventory([host], BASE | mirror.publish(lab) | VARIABLES)
    argv = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "provision.yml"]
    return subprocess.Popen(
        argv, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def kill_on_host(host):
    """The module, and apt or dpkg under it, die too, which a mere lost connection would spare them."""
    rows = (line.split(None, 1) for line in host.run("ps -eo pid,comm --no-headers").splitlines())
    pids = [pid for pid, name in rows if name.startswith(("python", "apt", "dpkg"))]
    host.succeeds(f"kill -9 {' '.join(pids)}")


def test_a_provision_killed_at_ten_moments_is_finished_each_time(lab):
    bare = lab.freeze(mirror.add_host(lab, "bare", image=images.NFTABLES))
    *hosts, undisturbed = lab.add_many([f"gpu{number}" for number in range(len(MOMENTS) + 1)], bare)
    for host, moment in zip(hosts, MOMENTS, strict=True):
        assert not any(host.path("/").glob(moment)), moment
        with start(lab, host) as playbook:
            while not any(host.path("/").glob(moment)):
                assert playbook.poll() is None, f"the run ended before it made {moment}"
                time.sleep(0.02)
            kill_family(playbook.pid)
            kill_on_host(host)
    provision(lab, [*hosts, undisturbed], **VARIABLES)
    assert [packages(host) for host in hosts] == [packages(undisturbed)] * len(hosts)


def test_a_package_that_only_dpkgs_journal_knows_is_not_taken_for_a_runfile(lab):
    host = mirror.add_host(lab, "journal", image=images.NFTABLES)
    # dpkg runs dpkg-deb for each archive, and finds this one first.
    killer = 'test -e /usr/local/cuda-*/bin/nvcc && rm "$0" && kill -9 $PPID\nexec /usr/bin/dpkg-deb "$@"'
    host.write("/usr/sbin/dpkg-deb", f"#!/bin/sh\n{killer}\n", 0o755)
    run(lab, "provision", [host], fails=True, **VARIABLES)
    assert not host.succeeds("grep '^Package: cuda-nvcc' /var/lib/dpkg/status")
    provision(lab, [host], **VARIABLES)
    assert host.run("dpkg --audit") == ""


def test_two_runs_at_once_leave_a_sound_host(lab):
    host, alone = (mirror.add_host(lab, name, image=images.NFTABLES) for name in ("shared", "alone"))
    with start(lab, host) as first, start(lab, host) as second:
        exits = first.wait(), second.wait()
    print("exit codes:", exits)
    assert host.run("dpkg --audit") == ""
    provision(lab, [host, alone], **VARIABLES)
    assert packages(host) == packages(alone)
    run(lab, "provision", [host, alone], debuglab_state="absent")
    assert packages(host) == packages(alone)
