"""A site's own playbook imports ours. It has a web server, a GPU server, and tags of its own."""

import json

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.module_utils.profiling_rights import HELPER

from tests.lab import images, mirror
from tests.scenarios.linux import BASE, standin, with_driver

SERVER = {"debuglab_profile": "server", "cuda_toolkit_managed": False}
OUR_FILES = "find /etc /usr/local /var/lib -iname '*debuglab*' -type f -o -name with-counters"
COUNTERS = "grep RmProfilingAdminOnly /proc/driver/nvidia/params"


def site(**import_keywords):
    def own_play(name):
        task = {"ansible.builtin.raw": f"echo {name} >>/srv/site.log"}
        return {"hosts": "all", "gather_facts": False, "tags": [name], "tasks": [task]}

    ours = {"import_playbook": "debuglab.cuda.provision", "tags": ["gpu"], **import_keywords}
    return [own_play("base"), ours, own_play("monitoring")]


@pytest.fixture(scope="module")
def model(shared_lab):
    return with_driver(shared_lab, "580.82.07")


@pytest.fixture
def gpu(shared_lab, model):
    host = shared_lab.add(f"gpu{shared_lab.next_number()}", model)
    host.run("groupadd profilers")
    return host


@pytest.fixture
def play(shared_lab, tmp_path):
    def run(playbook, hosts, *arguments, **variables):
        if not isinstance(playbook, str):
            (tmp_path / "site.yml").write_text(yaml.safe_dump(playbook))
            playbook = tmp_path / "site.yml"
        shared = BASE | mirror.publish(shared_lab) | {"debuglab_report_dir": str(tmp_path / "reports")}
        own = {host.name: SERVER | variables for host in hosts if host.name.startswith("gpu")}
        return shared_lab.playbook(playbook, *arguments, hosts=hosts, variables=shared, host_variables=own)

    return run


def report(tmp_path):
    return json.loads((tmp_path / "reports/report.json").read_text())


def open_ids(tmp_path, host):
    return {f["id"] for f in report(tmp_path)["hosts"][host.name]["findings"] if f["status"] != "ok"}


def test_tags_and_a_web_server(shared_lab, gpu, play, tmp_path):
    web = shared_lab.add_many(["web"], images.NFTABLES)[0]
    web.run("touch /srv/site.log")
    hosts, before = [web, gpu], web.listing()

    def compute_mode():
        return standin(gpu)["gpus"][0]["compute"]

    at_first = compute_mode()
    done = play(site(), hosts, "--tags", "base", gpu_mode_compute_mode="exclusive_process")
    assert done.returncode == 0, done.stdout
    assert compute_mode() == at_first and not (tmp_path / "reports").exists()

    done = play(site(), hosts, "--tags", "gpu,monitoring", gpu_mode_compute_mode="exclusive_process")
    assert done.returncode == 0, done.stdout
    assert "exclusive" in compute_mode().lower()
    assert [host.run("cat /srv/site.log").split() for host in hosts] == [["base", "monitoring"]] * 2
    assert list(report(tmp_path)["hosts"]) == [gpu.name] and report(tmp_path)["skipped"] == ["web"]
    assert web.listing().keys() == before.keys()

    done = play(site(vars={"debuglab_hosts": "web"}), hosts, gpu_mode_compute_mode="default")
    assert done.returncode == 0, done.stdout
    assert "exclusive" in compute_mode().lower()

    done = play("playbooks/snapshot.yml", hosts, "-e", f"debuglab_snapshot_dir={tmp_path / 'snapshot'}")
    assert done.returncode == 0, done.stdout
    profiles = [
        file.name for file in tmp_path.glob("snapshot/*/*.yml") if "debuglab_profile:" in file.read_text()
    ]
    assert profiles == [f"{gpu.name}.yml"]


@pytest.mark.parametrize(
    "undo",
    [[], pytest.param(["-e", "debuglab_state=absent", "--tags", "debug_access"], marks=pytest.mark.long)],
)
def test_a_groups_right_is_audited_and_removed_after_its_line_is_deleted(gpu, play, tmp_path, undo):
    only_access = {"gpu_mode_managed": False}
    before = gpu.run(OUR_FILES)
    play("provision.yml", [gpu], debug_access_group="profilers", **only_access)
    assert gpu.succeeds(f"test -e {HELPER}")

    if not undo:
        assert play("audit.yml", [gpu], **only_access).returncode != 0
        assert "access.restored" in open_ids(tmp_path, gpu)
    play("provision.yml", [gpu], *undo, **only_access)
    assert gpu.run(OUR_FILES) == before
    assert not gpu.succeeds(f"test -e {HELPER}")


@pytest.mark.long
def test_open_counters_are_audited_until_the_reboot_that_closes_them(gpu, play, tmp_path):
    only_access = {"gpu_mode_managed": False}
    done = play("provision.yml", [gpu], debug_access_counters=True, **only_access)
    assert done.returncode != 0 and "debug_access_group: GROUP" in " ".join(done.stdout.split())
    assert gpu.run(COUNTERS).split()[-1] == "1"

    assert play("provision.yml", [gpu], debug_access_managed=True, **only_access).returncode == 0
    assert gpu.run(COUNTERS).split()[-1] == "0"

    play("provision.yml", [gpu], "--skip-tags", "reboot", **only_access)
    assert gpu.run(COUNTERS).split()[-1] == "0"
    assert open_ids(tmp_path, gpu) == {"access.restored", "reboot.allowed"}

    done = play("provision.yml", [gpu], **only_access)
    assert done.returncode == 0, done.stdout
    assert gpu.run(COUNTERS).split()[-1] == "1" and not open_ids(tmp_path, gpu)


@pytest.mark.long
def test_counters_that_a_module_option_opened_are_audited_without_the_driver_role(gpu, play, tmp_path):
    opened = {"nvidia_driver_module_options": ["NVreg_RestrictProfilingToAdminUsers=0"]}
    others = {f"{role}_managed": False for role in ("gpu_mode", "nsight", "debug_access", "debug_firewall")}
    done = play("provision.yml", [gpu], debuglab_profile="debug_host", **opened, **others)
    assert gpu.run(COUNTERS).split()[-1] == "0", done.stdout
    assert play("audit.yml", [gpu], nvidia_driver_managed=False, **others).returncode != 0
    assert "host.grants" in open_ids(tmp_path, gpu)


@pytest.mark.long
def test_a_snapshot_keeps_the_one_permission_of_a_server(gpu, play, tmp_path):
    gpu.run("echo kernel.yama.ptrace_scope = 0 >/etc/sysctl.d/site.conf; standin boot")
    snapshot = ["playbooks/snapshot.yml", [gpu], "-e", f"debuglab_snapshot_dir={tmp_path / 'snapshot'}"]
    done = play(*snapshot, debug_access_managed=True)
    assert done.returncode == 0, done.stdout
    kept = yaml.safe_load((tmp_path / "snapshot/group_vars/all.yml").read_text())
    assert kept["debug_access_managed"] and "debug_access_attach" not in kept
    assert (kept["debug_access_counters"], kept["debug_access_perf_events"]) == (False, "off")
