"""A change that is not accepted is undone in every role, with no network and if need be with no controller."""

import re
from pathlib import Path

import pytest

from tests.killing import kill_family
from tests.lab import images, mirror
from tests.lab.mirror.catalogue import MISCOMPUTING, NOT_LOADING
from tests.lab.slurm import wait_for
from tests.scenarios.linux import (
    BASE,
    DRIVER_ONLY,
    provision,
    read_until,
    run,
    standin,
    start,
    whole_state,
    with_driver,
    working_driver,
)

OLD, NEW = "580.82.07", "580.95.05"
BEFORE = {
    "nvidia_driver_version": "570",
    "cuda_toolkit_version": "12.8",
    "debug_firewall_clients": ["192.0.2.10"],
    "debug_access_perf_events": "process",
}
AFTER = {
    "nvidia_driver_version": MISCOMPUTING,
    "nvidia_driver_module_options": ["NVreg_EnableMSI=0"],
    "cuda_toolkit_version": "13.0",
    "cuda_toolkit_exclusive": True,
    "gpu_mode_ecc": False,
    "gpu_mode_compute_mode": "exclusive_process",
    "debug_firewall_clients": ["192.0.2.77"],
    "debug_access_perf_events": "system",
    "debug_access_users": ["alice"],
    "debug_access_cuda_gdb_settings": {"api_failures": "stop"},
}
# dpkg finds this before the real one. It stops once, in the middle of the packages.
_PAUSING = '#!/bin/sh\nrm $0; touch /run/inside; until test -e /run/go; do sleep 0.1; done\nexec /usr/bin/dpkg-deb "$@"'
# dpkg's database and our records share a disk, as they do on a real host.
_ON_A_SMALL_DISK = """mkdir /mnt/small; mount -t tmpfs -o size=96m tmpfs /mnt/small
for name in dpkg debuglab; do cp -a /var/lib/$name /mnt/small; mount --bind /mnt/small/$name /var/lib/$name; done"""
_FILLING_THE_DISK = (
    "#!/bin/sh\n! mkdir /mnt/small/once || cat /dev/zero >/mnt/small/ballast\nexec /opt/standin/shutdown -r"
)
_FAILING_TO_RESTORE = '#!/bin/sh\ncase $* in */undo/*) exit 100;; esac; exec /usr/bin/apt-get "$@"'
_SPOILING_THE_MODULE_ONCE = """#!/bin/sh
! mkdir /run/once 2>/dev/null || find /lib/modules -name nvidia.ko -exec sed -i '$a fault=load' {} +
exec /opt/standin/shutdown -r
"""


@pytest.fixture(scope="module")
def model(shared_lab):
    return with_driver(shared_lab, OLD)


def test_every_role_is_put_back_with_no_repository(lab):
    hosts = [
        mirror.add_host(lab, "apt", "ubuntu2404", ("h100", "h100"), images.NFTABLES),
        mirror.add_host(lab, "dnf", "rhel9", ("h100", "h100")),
    ]
    own = {
        "dnf": {"debuglab_profile": "server", "debug_access_managed": True, "debug_firewall_managed": False}
    }
    provision(lab, hosts, host_variables=own, **BEFORE)
    for host in hosts:
        host.run("nvidia-smi --id=1 --power-limit=300")  # by hand, so that any reboot forgets it
    before = [whole_state(host) for host in hosts]
    with start(lab, hosts, host_variables=own, **AFTER) as playbook:
        read_until(playbook, "apt: batch 1: rebooting", "dnf: batch 1: rebooting")
        for name in ("repos", "system"):
            (lab.files / name).unlink()
        output, __ = playbook.communicate()
    for host, state in zip(hosts, before, strict=True):
        assert whole_state(host) ^ state == set(), output
        assert lab.report()[host.name]["rollback"]["works"], output
    assert playbook.returncode == 2


@pytest.mark.long
def test_a_driver_that_the_archive_has_dropped_is_put_back(lab):
    host = mirror.add_host(lab, "ubuntu", "ubuntu2404")
    mirror.use_ubuntus_archive(host, "then")
    archive = DRIVER_ONLY | {"nvidia_driver_source": "distribution"}
    provision(lab, [host], nvidia_driver_version="570", **archive)
    mirror.use_ubuntus_archive(host, "now")
    host.run("apt-get clean")
    host.path("/usr/sbin/shutdown").unlink()
    host.write("/usr/sbin/shutdown", _SPOILING_THE_MODULE_ONCE, 0o755)
    before = whole_state(host)
    findings = run(lab, "provision", [host], fails=True, nvidia_driver_version="580", **archive)
    assert "run.rolled_back" in findings["ubuntu"] and whole_state(host) ^ before == set(), run.last.stdout


def test_a_task_that_fails_undoes_the_roles_before_it_without_a_reboot(shared_lab, model):
    host = shared_lab.add("failing", model)
    host.write(
        "/usr/local/sbin/sysctl",
        '#!/bin/sh\ncase $* in *=0*) exit 1;; esac; exec /usr/sbin/sysctl "$@"',
        0o755,
    )
    before, boots = whole_state(host), standin(host)["boots"]
    wanted = DRIVER_ONLY | {
        "cuda_toolkit_managed": True,
        "debug_access_managed": True,
        "debug_access_counters": False,
    }
    findings = run(shared_lab, "provision", [host], fails=True, nvidia_driver_version=NEW, **wanted)[
        "failing"
    ]
    assert (whole_state(host) ^ before, standin(host)["boots"]) == (set(), boots), run.last.stdout
    assert "Set ptrace_scope and perf_event_paranoid" in findings["run.rolled_back"]["found"]


def test_a_restore_that_fails_says_so_and_the_next_run_finishes_it(shared_lab, model):
    host = shared_lab.add("stuck", model)
    before = whole_state(host)
    host.write("/usr/local/sbin/apt-get", _FAILING_TO_RESTORE, 0o755)
    wanted = DRIVER_ONLY | {"nvidia_driver_version": MISCOMPUTING}
    findings = run(shared_lab, "provision", [host], fails=True, **wanted)["stuck"]
    assert "undone only in part" in findings["run.rolled_back"]["found"]
    assert not shared_lab.report()["stuck"]["rollback"]["works"]
    host.path("/usr/local/sbin/apt-get").unlink()
    run(shared_lab, "provision", [host], fails=True, **wanted)
    assert whole_state(host) ^ before == set(), run.last.stdout


@pytest.mark.long
def test_a_disk_that_fills_after_the_packages_has_room_for_the_restore(shared_lab, model):
    host = shared_lab.add("filled", model)
    host.run(_ON_A_SMALL_DISK, may_mount=True)
    host.path("/usr/sbin/shutdown").unlink()
    host.write("/usr/sbin/shutdown", _FILLING_THE_DISK, 0o755)
    before, wanted = whole_state(host), DRIVER_ONLY | {"nvidia_driver_version": MISCOMPUTING}
    findings = run(shared_lab, "provision", [host], fails=True, **wanted)
    assert host.path("/mnt/small/ballast").exists() and "run.rolled_back" in findings["filled"]
    assert whole_state(host) ^ before == set(), run.last.stdout


def test_a_host_whose_controller_dies_before_the_reboot_restores_itself(shared_lab, model):
    host = shared_lab.add("abandoned", model)
    before = whole_state(host)
    host.write("/usr/sbin/dpkg-deb", _PAUSING, 0o755)
    with start(
        shared_lab, [host], nvidia_driver_version=NEW, debuglab_reboot_timeout=4, **DRIVER_ONLY
    ) as playbook:
        wait_for(host.path("/run/inside").exists)
        kill_family(playbook.pid)
    host.run("pkill -HUP -f '^sshd: admin|^sudo' || true; touch /run/go")
    # The host's state can't be read while it changes, so wait until the last process of the run has ended.
    wait_for(lambda: not host.succeeds("ps -C python3"))
    assert re.search(rf"status installed \S+ {NEW}", host.run("cat /var/log/dpkg.log"))
    assert {line for line in whole_state(host) ^ before if "/var/lib/debuglab/" not in line} == set()
    provision(shared_lab, [host], nvidia_driver_version=NEW, **DRIVER_ONLY)
    assert working_driver(host) == NEW


@pytest.mark.long
def test_a_full_report_disk_finishes_the_host_and_begins_no_other(shared_lab, model, tmp_path):
    hosts = first, __ = [shared_lab.add(name, model) for name in ("first", "second")]
    first.write("/usr/sbin/dpkg-deb", _PAUSING, 0o755)
    wanted = {"nvidia_driver_version": NEW, "debuglab_batch": [1], "debuglab_report_dir": str(tmp_path)}
    # The small disk exists only for the run.
    small_disk = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o size=4m tmpfs {tmp_path} && exec "$@"',
        "sh",
    ]
    variables = BASE | mirror.publish(shared_lab) | DRIVER_ONLY | wanted
    with shared_lab.start_playbook(
        "provision.yml", hosts=hosts, variables=variables, under=small_disk
    ) as playbook:
        wait_for(first.path("/run/inside").exists)
        with pytest.raises(OSError, match="No space"):
            Path(f"/proc/{playbook.pid}/root{tmp_path}/ballast").write_bytes(bytes(8 << 20))
        first.run("touch /run/go")
        output, __ = playbook.communicate()
    assert [working_driver(host) for host in hosts] == [NEW, OLD], output
    assert playbook.returncode != 0 and f"can't be written to {tmp_path}" in " ".join(output.split())
    assert not first.path("/var/lib/debuglab/change.json").exists()


@pytest.mark.long
def test_a_driver_left_for_your_reboot_is_accepted_or_restored_by_the_next_run(shared_lab, model):
    hosts = stepped, bad = [shared_lab.add(name, model) for name in ("stepped", "bad")]
    own = {"stepped": {"nvidia_driver_version": NEW}, "bad": {"nvidia_driver_version": NOT_LOADING}}
    before = whole_state(bad)
    run(shared_lab, "provision", hosts, host_variables=own, debuglab_reboot="never", **DRIVER_ONLY)
    # The clock is set an hour ahead, so that the files seem older than the boot.
    stepped.run("echo btime $(($(date +%s) + 3600)) >/var/lib/standin/kernel/stat")
    bad.run("standin boot")
    provision(shared_lab, [stepped], host_variables=own, **DRIVER_ONLY)
    run(shared_lab, "provision", [bad], fails=True, host_variables=own, **DRIVER_ONLY)
    assert (working_driver(stepped), whole_state(bad) ^ before) == (NEW, set())


@pytest.mark.long
def test_each_mig_instance_is_tested_and_a_prohibited_gpu_is_named(lab):
    host = mirror.add_host(lab, "modes", gpus=("h100", "h100"))
    gpus = [{"gpus": ["0"], "mig": ["3g.40gb", "3g.40gb"]}, {"gpus": ["1"], "compute_mode": "prohibited"}]
    provision(lab, [host], debuglab_profile="server", cuda_toolkit_managed=False, gpu_mode_gpus=gpus)
    found = standin(host)["gpus"]
    outcomes = {device: result["outcome"] for device, result in lab.report()["modes"]["acceptance"].items()}
    assert outcomes == {
        **{row["uuid"]: "passed" for row in found[0]["instances"]},
        found[1]["uuid"]: "not tried",
    }
    assert len(outcomes) == 3 and "its compute mode is prohibited" in run.last.stdout
