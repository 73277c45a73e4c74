"""Hosts that each release provisioned are audited, changed and undone by today's code."""

import pytest

from tests.lab import images, mirror
from tests.released import RELEASES, released_checkout
from tests.scenarios.linux import BASE, packages, provision, run, standin, working_driver

WANTED = {"debug_firewall_clients": ["192.0.2.10"], "gpu_mode_compute_mode": "exclusive_process"}
OLD = WANTED | {"nvidia_driver_version": "580.82.07"}
OWN = {f"dnf-{release}": {"debuglab_profile": "server", "debug_firewall_clients": []} for release in RELEASES}
# The checks that 0.1.0's weaker files do not pass. The changelog names them.
REWRITTEN = {
    "apt-867cd43": {"driver.hold", "firewall.shut"},
    "dnf-867cd43": set(),
    "apt-e2e356b": set(),
    "dnf-e2e356b": set(),
}


def test_the_hosts_of_each_release(lab, tmp_path):
    hosts, bare = [], []
    for release in RELEASES:
        if not released_checkout(tmp_path / release, release):
            pytest.skip(f"this clone lacks the commit {release}")
        pair = [
            mirror.add_host(lab, f"apt-{release}", image=images.NFTABLES),
            mirror.add_host(lab, f"dnf-{release}", "rhel9"),
        ]
        hosts += pair
        bare += map(packages, pair)
        variables = BASE | mirror.publish(lab) | OLD
        done = lab.playbook(
            "provision.yml", hosts=pair, variables=variables, host_variables=OWN, checkout=tmp_path / release
        )
        assert done.returncode == 0, done.stdout

    found = run(lab, "audit", hosts, host_variables=OWN, fails=True, **OLD)
    assert {name: set(findings) for name, findings in found.items()} == REWRITTEN
    boots = [standin(host)["boots"] for host in hosts]
    provision(lab, hosts, host_variables=OWN, **OLD)
    assert [standin(host)["boots"] for host in hosts] == boots

    provision(lab, hosts, host_variables=OWN, nvidia_driver_version="580.95.05", **WANTED)
    assert {working_driver(host) for host in hosts} == {"580.95.05"}
    run(lab, "provision", hosts, host_variables=OWN, debuglab_state="absent", **WANTED)
    assert [packages(host) for host in hosts] == bare
    assert {host.run("find /etc -name '*debuglab*' ! -type d") for host in hosts} == {""}
