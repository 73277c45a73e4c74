"""What can't work is refused before any change, and --check refuses the same. One run of each serves all."""

from types import SimpleNamespace

import pytest

from tests.lab import mirror, network
from tests.lab.mirror import repositories
from tests.lab.mirror.catalogue import dkms_package
from tests.lab.mirror.signing import Key
from tests.scenarios.linux import (
    DRIVER_ONLY,
    packages,
    provision,
    run,
    whole_state,
    with_driver,
    working_driver,
)

OLD, NEW = "580.82.07", "580.95.05"
UPGRADE = DRIVER_ONLY | {"nvidia_driver_version": NEW}
_DEPENDENT = f"""mkdir -p /root/p/DEBIAN; cd /root
printf 'Package: our-solver\\nVersion: 1\\nArchitecture: all\\nMaintainer: a\\nDescription: a\\n' >p/DEBIAN/control
echo 'Depends: libcuda1 (= {OLD}-1)' >>p/DEBIAN/control; dpkg-deb -b p p.deb; dpkg -i p.deb"""
_DEPENDENT_RPM = f"""printf '%s\\n' 'Name: our-solver' 'Version: 1' 'Release: 1' 'Summary: a' 'License: MIT' \\
'BuildArch: noarch' 'Requires: nvidia-driver-cuda-libs = 3:{OLD}-1.el9' %description %files >/root/p.spec
rpmbuild -bb /root/p.spec; rpm -i /root/rpmbuild/RPMS/*/*.rpm"""
_FAILING_SCRIPT = """mkdir -p /root/p/DEBIAN; cd /root
printf 'Package: our-agent\\nVersion: 1\\nArchitecture: all\\nMaintainer: a\\nDescription: a\\n' >p/DEBIAN/control
printf '#!/bin/sh\\nexit 1\\n' >p/DEBIAN/postinst; chmod +x p/DEBIAN/postinst
dpkg-deb -b p p.deb; ! dpkg -i p.deb"""
_FOR_A_GROUP = "echo options nvidia NVreg_DeviceFileMode=0660 >/etc/modprobe.d/site.conf; standin boot"
_FULL = "mkdir -p {0}; mount -t tmpfs -o size=4m tmpfs {0}; ! cat /dev/zero >{0}/ballast"
# This mirror has only the two newest drivers.
_MOVED_ON = {"debuglab_nvidia_mirror": mirror.NEWEST_URL}
_LEDGER, _CLAIM = "/var/lib/debuglab/packages.json", "/var/lib/debuglab/change.json"
_TOOLKIT = {"cuda_toolkit_managed": True, "cuda_toolkit_version": "12.9"}

# The system, what is done to the host, its variables, and what the refusal has to name.
CASES = {
    "toolkit-apt": ("apt", "true", _TOOLKIT, "No repository has a CUDA 12.9"),
    "toolkit-dnf": ("dnf", "true", _TOOLKIT, "No repository has a CUDA 12.9"),
    "dependent-apt": ("apt", _DEPENDENT, {}, "would remove our-solver"),
    "dependent-dnf": ("dnf", _DEPENDENT_RPM, {}, "would remove our-solver"),
    "half-configured": ("apt", _FAILING_SCRIPT, {}, "our-agent is half configured"),
    "closed-devices": ("apt", _FOR_A_GROUP, {}, "gives root a GPU, but not nobody"),
    "no-such-user": ("apt", "true", {"verify_user": "alicee"}, "alicee, who is no user"),
    "full-cache": ("apt", _FULL.format("/var/cache/debuglab"), {}, "for the downloads"),
    "no-way-back": ("dnf", "rm -r /var/cache/debuglab", _MOVED_ON, "debuglab_rollback: false"),
    "short-key": ("el10", "true", {"debuglab_nvidia_key_fingerprint": None}, "Only the last digits"),
    "ledger": (
        "apt",
        f"""echo '{{"format": 1, "packages": null}}' >{_LEDGER}""",
        {},
        f"{_LEDGER} is damaged",
    ),
    "claim": ("apt", f"head -c 99 /dev/zero >{_CLAIM}", {}, f"{_CLAIM} is damaged"),
    "odd-claim": (
        "apt",
        f"""echo '{{"format": 1, "run": "a", "baseline": {{}}}}' >{_CLAIM}""",
        {},
        f"{_CLAIM}, is damaged",
    ),
}


@pytest.fixture(scope="module")
def models(shared_lab):
    bare = shared_lab.freeze(mirror.add_host(shared_lab, "bare", "rhel10"))
    return {"apt": with_driver(shared_lab, OLD), "dnf": with_driver(shared_lab, OLD, "rhel9"), "el10": bare}


@pytest.fixture(scope="module")
def refused(shared_lab, models):
    hosts = {name: shared_lab.add(name, models[system]) for name, (system, *__) in CASES.items()}
    for name, (__, script, *__) in CASES.items():
        hosts[name].run(script, may_mount=True)
    own = {name: variables for name, (__, __, variables, __) in CASES.items()}
    states, listings = (
        {name: read(host) for name, host in hosts.items()}
        for read in (whole_state, type(hosts["claim"]).listing)
    )
    checked = run(
        shared_lab, "provision", hosts.values(), "--check", fails=True, host_variables=own, **UPGRADE
    )
    written = {
        name: set(host.listing().items()) ^ set(listings[name].items()) for name, host in hosts.items()
    }
    plans = {name: entry["plan"] for name, entry in shared_lab.report().items()}
    real = run(shared_lab, "provision", hosts.values(), fails=True, host_variables=own, **UPGRADE)
    return SimpleNamespace(
        hosts=hosts, states=states, written=written, plans=plans, checked=checked, real=real
    )


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_before_any_change_and_by_check_too(refused, name):
    for findings in (refused.checked[name], refused.real[name]):
        assert any(CASES[name][3] in f["found"] and f["status"] == "blocked" for f in findings.values()), (
            findings
        )
        assert "run.rolled_back" not in findings
    assert not refused.written[name]
    assert whole_state(refused.hosts[name]) == refused.states[name]


def test_the_plan_says_who_can_be_restored(refused):
    can_restore = [refused.plans[name]["can_restore"] for name in ("toolkit-dnf", "no-way-back", "short-key")]
    assert can_restore == [True, False, False]
    assert refused.plans["toolkit-dnf"]["refused"]


@pytest.mark.long
def test_with_no_rollback_or_with_our_copies_the_old_packages_need_not_be_on_offer(shared_lab, models):
    hosts = asked, __ = [shared_lab.add(name, models["dnf"]) for name in ("asked", "has-copies")]
    asked.run("rm -r /var/cache/debuglab")
    provision(
        shared_lab, hosts, host_variables={"asked": {"debuglab_rollback": False}}, **UPGRADE, **_MOVED_ON
    )
    assert [working_driver(host) for host in hosts] == [NEW, NEW]


def test_an_administrators_hold_outlasts_an_upgrade(shared_lab, models):
    host = shared_lab.add("held", models["apt"])
    host.run("apt-mark hold libcuda1")
    provision(shared_lab, [host], **UPGRADE)
    assert (working_driver(host), host.run("apt-mark showhold").split()) == (NEW, ["libcuda1"])


@pytest.mark.long
def test_a_repository_that_a_package_of_the_same_change_brings_is_read_first(lab):
    host = mirror.add_host(lab, "epel", "rhel9")
    settings = f"[epel]\nname=epel\nbaseurl={network.FILES_URL}/epel\ngpgcheck=0\n"
    release = repositories.Package("epel-release", "9-1", {"/etc/yum.repos.d/epel.repo": settings})
    with Key("epel") as key:
        repositories.dnf(lab.files / "epel", [dkms_package("3.2.0-1")], key, streams=False)
        repositories.dnf(lab.files / "extras", [release], key, streams=False)
    host.run("echo excludepkgs=dkms >>/etc/yum.repos.d/system.repo")
    host.write("/etc/yum.repos.d/extras.repo", settings.replace("epel", "extras"))
    run(lab, "provision", [host], "--check", **UPGRADE)
    assert "epel-release" not in packages(host)
    provision(lab, [host], **UPGRADE)
    assert (packages(host)["dkms"], working_driver(host)) == ("3.2.0", NEW)
