import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Unobserved
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux import files
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.idle.checks import (
    gpu_idle,
    reboot_allowed,
    reboot_possible,
)

from tests.hosts import activity, desired, host, job, smi
from tests.linux_hosts import NO_SMI, server

BUSY = {"nvidia_smi": smi(job(), processes=[{"pid": 4242, "name": "", "user": "alice"}])}
CONTAINER = {"activity": activity(gpu_containers=[{"name": "jupyter", "pid": 9, "user": "root"}])}


@pytest.mark.parametrize(
    ("wanted", "probes", "deferred_by"),
    [
        (desired(), {}, None),
        (desired(), BUSY, "python (pid 4242, alice)"),
        (desired(), {"nvidia_smi": smi(job("simulation", "C+G"))}, "simulation"),
        (desired(), {"nvidia_smi": smi(job("/usr/libexec/gnome-remote-desktop-daemon", "C+G"))}, None),
        (desired(), {"logins": ["bob"]}, "bob is logged in"),
        (desired(), CONTAINER, "a container has a GPU: jupyter"),
        (desired(debuglab_scheduler="kubernetes"), CONTAINER, None),
        (desired(debuglab_reboot="always"), {**BUSY, "logins": ["bob"]}, None),
        (desired(debuglab_reboot="never"), {}, "debuglab_reboot is never"),
        (desired(is_controller=True, debuglab_reboot="always"), {}, "this machine runs Ansible"),
    ],
)
def test_when_a_reboot_is_allowed(wanted, probes, deferred_by):
    found = [finding.found for finding in reboot_allowed(wanted, host(**probes))]
    assert (deferred_by in found[0]) if deferred_by else not found


@pytest.mark.parametrize(
    ("policy", "probes", "is_deferred"),
    [
        ("if_idle", {}, True),
        ("never", {}, False),
        ("always", {}, False),
        ("if_idle", {"nvidia_smi": NO_SMI}, False),
    ],
)
def test_a_working_driver_is_replaced_only_if_the_reboot_can_follow(policy, probes, is_deferred):
    findings = reboot_possible(desired(debuglab_reboot=policy), host(logins=["bob"], **probes))
    assert bool(list(findings)) == is_deferred


def test_jobs_are_found_even_when_nvidia_smi_is_broken():
    holder = {"pid": 7, "name": "train", "user": "alice"}
    (finding,) = gpu_idle(desired(), host(nvidia_smi=smi(rc=18, output="", holders=[holder])))
    assert finding.found == "train (pid 7, alice)"
    with pytest.raises(Unobserved):
        list(gpu_idle(desired(), host(nvidia_smi=smi(rc=18, output="", holders=None))))
    assert not list(gpu_idle(desired(debuglab_interrupt_jobs=True), host(**BUSY)))


@pytest.mark.parametrize(("probes", "reloads"), [({}, True), (BUSY, False), (CONTAINER, False)])
def test_systemd_is_not_reloaded_under_a_container_or_a_job(probes, reloads):
    unit = {f"{files.UNITS}/debuglab-firewall.service": "text"}
    assert files.changes(unit, server(**probes))["reload_systemd"] == reloads
