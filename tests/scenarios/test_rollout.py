"""A rollout with no scheduler: bad drivers, hooks, tags, the plan, and runs that meet or are killed."""

import json

import pytest
import yaml

from tests.killing import kill_family
from tests.lab import mirror
from tests.lab.mirror.catalogue import NOT_BUILDING, NOT_LOADING
from tests.lab.slurm import wait_for
from tests.scenarios.linux import (
    BASE,
    DRIVER_ONLY,
    driver_versions,
    packages,
    provision,
    read_until,
    run,
    standin,
    start,
    upgrade_everything,
    with_driver,
    working_driver,
)

OLD, NEW = "580.82.07", "580.95.05"
UPGRADE = DRIVER_ONLY | {"nvidia_driver_version": NEW}
BATCHES = {"debuglab_batch": [1, "50%"]}
_PAUSING = '#!/bin/sh\nuntil test -e /run/go; do sleep 0.2; done\nexec /usr/bin/dpkg-deb "$@"'
_ELSEWHERE = ["unshare", "--pid", "--fork"]


@pytest.fixture(scope="module")
def models(shared_lab):
    return {system: with_driver(shared_lab, OLD, system) for system in ("debian12", "rhel9")}


@pytest.fixture
def add(shared_lab, models):
    def hosts(count, system="debian12"):
        return [shared_lab.add(f"gpu{shared_lab.next_number()}", models[system]) for __ in range(count)]

    return hosts


@pytest.mark.parametrize(
    ("system", "release", "log", "logged", "reboots"),
    [
        ("debian12", NOT_LOADING, "kernel_log", "Unknown symbol", 2),
        ("rhel9", NOT_BUILDING, "build_log", "implicit declaration", 0),
    ],
)
@pytest.mark.long
def test_a_bad_release_costs_one_host_which_is_rolled_back(
    shared_lab, add, system, release, log, logged, reboots
):
    hosts = first, *others = add(2, system)
    old_set, boots, untouched = packages(first), standin(first)["boots"], [host.listing() for host in others]
    findings = run(
        shared_lab, "provision", hosts, fails=True, nvidia_driver_version=release, **DRIVER_ONLY, **BATCHES
    )
    assert (packages(first), working_driver(first), standin(first)["boots"]) == (
        old_set,
        OLD,
        boots + reboots,
    )
    assert [host.listing() for host in others] == untouched
    assert all("run.halted" in findings[host.name] for host in others)
    rollback = shared_lab.report()[first.name]["rollback"]
    assert (rollback["from"], rollback["to"], rollback["works"]) == (
        release,
        OLD,
        True,
    ) and logged in rollback[log]
    # The old driver is held again, and has a module for the next boot.
    upgrade_everything(first)
    first.run("standin boot")
    assert working_driver(first) == OLD


def test_a_new_host_that_comes_back_with_no_driver_ends_the_rollout(shared_lab):
    hosts = [mirror.add_host(shared_lab, name) for name in ("new1", "new2")]
    run(
        shared_lab,
        "provision",
        hosts,
        fails=True,
        nvidia_driver_version=NOT_LOADING,
        **DRIVER_ONLY,
        **BATCHES,
    )
    assert [driver_versions(host) for host in hosts] == [{NOT_LOADING}, set()]


@pytest.mark.long
def test_a_host_that_drops_off_the_network_ends_the_rollout(shared_lab, add):
    hosts = first, second = add(2)
    with start(shared_lab, hosts, debuglab_reboot_timeout=3, **UPGRADE, **BATCHES) as playbook:
        read_until(playbook, f"{first.name}: installing")
        first.stop()
        output, __ = playbook.communicate()
    assert playbook.returncode != 0 and working_driver(second) == OLD
    assert f"{first.name} failed first" in output


def test_hooks_surround_a_change_and_a_broken_host_is_not_handed_back(shared_lab, add, tmp_path):
    hooks = {}
    for name, script in (("before_change", "standin idle"), ("after_change", "true")):
        note = f"{script}; echo {name} $(cat /sys/module/nvidia/version) >>/root/hooks"
        (tmp_path / name).write_text(yaml.safe_dump([{"ansible.builtin.shell": note}]))
        hooks[name] = str(tmp_path / name)
    hosts = busy, broken = add(2)
    busy.run("standin job alice train.py")
    own = {busy.name: {"nvidia_driver_version": NEW}, broken.name: {"nvidia_driver_version": NOT_LOADING}}
    run(
        shared_lab,
        "provision",
        hosts,
        fails=True,
        host_variables=own,
        debuglab_hooks=hooks,
        debuglab_rollback=False,
        **DRIVER_ONLY,
    )
    assert busy.run("cat /root/hooks") == f"before_change {OLD}\nafter_change {NEW}\n"
    assert broken.run("cat /root/hooks") == f"before_change {OLD}\n"


@pytest.mark.long
def test_the_tag_reboot_can_be_skipped_and_run_later(shared_lab, add):
    (host,) = add(1)
    boots = standin(host)["boots"]
    run(shared_lab, "provision", [host], "--skip-tags", "reboot,users", **UPGRADE)
    assert (driver_versions(host), standin(host)["boots"]) == ({NEW}, boots)
    provision(shared_lab, [host], "--tags", "reboot", **UPGRADE)
    assert working_driver(host) == NEW


def test_a_role_alone_reports_its_reboot_and_fails_when_refused_after_our_playbook(shared_lab, add, tmp_path):
    hosts = idle, busy = add(2)
    busy.run("standin job alice train.py")
    tasks = [
        {"ansible.builtin.include_role": {"name": "debuglab.cuda.nvidia_driver"}},
        {
            "ansible.builtin.copy": {
                "content": "{{ debuglab_reboot_required | to_json }}",
                "dest": "/root/told",
            }
        },
    ]
    own = {"hosts": "all", "gather_facts": False, "vars": {"nvidia_driver_version": NEW}, "tasks": tasks}
    (tmp_path / "site.yml").write_text(yaml.safe_dump([{"import_playbook": "debuglab.cuda.provision"}, own]))
    done = shared_lab.playbook(
        tmp_path / "site.yml", hosts=hosts, variables=BASE | mirror.publish(shared_lab) | DRIVER_ONLY
    )
    assert done.returncode == 2 and "nvidia_driver changed nothing" in done.stdout, done.stdout
    assert json.loads(idle.run("cat /root/told")) is True
    assert working_driver(busy) == OLD and not busy.path("/root/told").exists()


@pytest.mark.long
def test_the_plan_of_fourteen_hosts_fits_one_screen(shared_lab, add):
    hosts = add(14)
    hosts[0].run("standin job alice train.py")
    own = {host.name: {"nvidia_driver_version": OLD} for host in hosts[6:]}
    before = [host.listing() for host in hosts]
    run(shared_lab, "provision", hosts, "--check", host_variables=own, **UPGRADE, **BATCHES)
    assert [host.listing() for host in hosts] == before
    output, plans = run.last.stdout, [shared_lab.report()[host.name]["plan"] for host in hosts]
    print(output)
    assert len(output.splitlines()) <= 50
    assert "6 hosts, with a reboot" in output and f"{hosts[0].name}: GPU 0: train.py" in output
    assert [(plan["roles"], plan["reboot"]) for plan in plans] == [(["nvidia_driver"], True)] * 6 + [
        ([], False)
    ] * 8
    assert "alice" in plans[0]["deferred"] and not any(plan["deferred"] for plan in plans[1:])
    assert [plan["batch"] for plan in plans[:6]] == [3, 1, 2, 2, 2, 3]


@pytest.mark.long
def test_two_controllers_take_turns(shared_lab, add, tmp_path):
    (host,) = add(1)
    boots = standin(host)["boots"]
    host.write("/usr/sbin/dpkg-deb", _PAUSING, 0o755)
    second = DRIVER_ONLY | {
        "nvidia_driver_version": "590",
        "debuglab_report_dir": str(tmp_path),
        "debuglab_wait": 600,
    }
    with start(shared_lab, [host], **UPGRADE) as one:
        read_until(one, "installing")
        with start(shared_lab, [host], **second) as other:
            read_until(other, "is changing it")
            host.run("touch /run/go")
            outputs = one.communicate()[0], other.communicate()[0]
    assert (one.returncode, other.returncode) == (0, 0), "".join(outputs)
    assert shared_lab.report()[host.name]["driver"] == NEW
    assert (working_driver(host), standin(host)["boots"]) == ("590.48.01", boots + 2)


def test_a_run_killed_inside_an_rpm_transaction_is_finished_by_the_next(shared_lab, add):
    (host,) = add(1, "rhel9")
    # The new module's script runs it: the new packages are in, and the old ones not yet out.
    host.run("mv /usr/sbin/dkms /usr/sbin/dkms.real")
    host.write(
        "/usr/sbin/dkms", "#!/bin/sh\nmv /usr/sbin/dkms.real $0; touch /run/inside; exec sleep 999", 0o755
    )
    with start(shared_lab, [host], **UPGRADE) as playbook:
        wait_for(host.path("/run/inside").exists)
        kill_family(playbook.pid)
        host.succeeds("kill -9 $(ps -o pid= -C python3,dnf,dnf-3,sleep)")
    assert len(host.run("rpm -q kmod-nvidia-open-dkms").split()) == 2
    provision(shared_lab, [host], **UPGRADE)
    assert (driver_versions(host), working_driver(host)) == ({NEW}, NEW)
    host.run(
        "dnf check --duplicates --dependencies; rpm --verify kmod-nvidia-open-dkms nvidia-driver-cuda-libs"
    )


def test_two_runs_together_try_a_bad_driver_on_one_host(shared_lab, add, tmp_path):
    hosts = first, second = add(2)
    first.write("/usr/sbin/dpkg-deb", _PAUSING, 0o755)
    bad, untouched = (
        DRIVER_ONLY | {"nvidia_driver_version": NOT_LOADING, "debuglab_batch": [1]},
        second.listing(),
    )
    with start(shared_lab, hosts, **bad) as one:
        read_until(one, "installing")
        # It has the hosts in the other order, and the same host name but another PID namespace.
        variables = BASE | mirror.publish(shared_lab) | bad | {"debuglab_report_dir": str(tmp_path)}
        other = shared_lab.playbook("provision.yml", hosts=hosts[::-1], variables=variables, under=_ELSEWHERE)
        first.run("touch /run/go")
        one.communicate()
    assert other.returncode == 2 and f"another run is trying a driver on {first.name}" in other.stdout, (
        other.stdout
    )
    assert (working_driver(first), second.listing()) == (OLD, untouched)
