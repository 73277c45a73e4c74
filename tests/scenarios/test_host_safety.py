"""What a run must not do to a host. Each case has a host of its own, and one provision serves all."""

from types import SimpleNamespace

import pytest

from tests.lab import images
from tests.scenarios.linux import run

NOTHING = {"debuglab_profile": "local", "cuda_toolkit_managed": False, "nsight_managed": False}
FIREWALL = NOTHING | {"debug_firewall_managed": True, "debug_firewall_ports": [2222, 2345]}
SETTINGS = NOTHING | {
    "debug_access_managed": True,
    "debug_access_counters": False,
    "debug_access_users": ["alice"],
    "debug_access_cuda_gdb_settings": {"api_failures": "stop"},
}
ALICES_PREFIX = {"debuglab_profile": "local", "cuda_toolkit_prefix": "/home/alice/cuda"}
_CONFIG = "/etc/ssh/sshd_config"
# Tools that note who ran them, in a folder that looks like one of ours.
_ALICES_TOOLS = """
mkdir -p /home/alice/cuda/bin /home/alice/cuda/.debuglab; cd /home/alice/cuda; install -m 666 /dev/null /srv/ran
for tool in nvcc cuda-gdb; do
    printf '#!/bin/sh\\nid -un >>/srv/ran; echo "release 13.0, V13.0.88 (R) cuda-gdb 13.0"' >bin/$tool
done
echo '{"format": 1, "cuda": "13.0", "requested": [], "packages": []}' >.debuglab/install.json
chmod +x bin/*; chown -R alice: .; chmod 700 /home/alice
echo secret-of-root >/root/precious; chmod 600 /root/precious
"""
SSH_CASES = {
    "comment": f"printf 'Port 22\\nPort 2222 # for the office\\n' >>{_CONFIG}",
    "include": f"printf 'Port 22\\nPort 2222\\n' >/etc/ssh/ports; echo 'Include /etc/ssh/ports' >>{_CONFIG}",
    "second-server": "/usr/sbin/sshd -p 2222 -o PidFile=none",
    "at-next-boot": "echo 'SSHD_OPTS=\"-p 22 -p2222\"' >/etc/default/ssh",
    "other-name": "cp /usr/sbin/sshd /usr/sbin/gate; /usr/sbin/gate -p 2222 -o PidFile=none",
}
CASES = {
    **{name: (script, FIREWALL) for name, script in SSH_CASES.items()},
    "other-name": (SSH_CASES["other-name"], FIREWALL | {"ansible_port": 2222}),
    "no-gpu-shared-variables": (
        "true",
        {"debug_access_attach": True, "debug_firewall_clients": ["192.0.2.7"]},
    ),
    "no-gpu-by-name": ("true", {"debug_access_managed": True, "debug_access_counters": False}),
    "fifo": ("runuser -u alice mkfifo /home/alice/.cuda-gdbinit", SETTINGS),
    "link": (
        "printf '# BEGIN debuglab\\nset cuda secret of-root\\n# END debuglab\\n' >/root/precious\n"
        "chmod 600 /root/precious; runuser -u alice -- ln -s /root/precious /home/alice/.cuda-gdbinit",
        SETTINGS,
    ),
    "prefix-removed": (
        f"{_ALICES_TOOLS}echo ../../../root/precious >.debuglab/files",
        ALICES_PREFIX | {"debuglab_state": "absent"},
    ),
    "prefix-read": (f"{_ALICES_TOOLS}ln -s /root/precious .debuglab/files", ALICES_PREFIX),
    "toolkit-proved": (
        _ALICES_TOOLS,
        {
            "debuglab_profile": "local",
            "cuda_toolkit_source": "existing",
            "cuda_toolkit_path": "/home/alice/cuda",
            "nsight_tools": ["cuda-gdb"],
            "verify_proof": "auto",
        },
    ),
}


@pytest.fixture(scope="module")
def ran(shared_lab):
    hosts = {host.name: host for host in shared_lab.add_many(CASES, images.NFTABLES)}
    for name, (script, __) in CASES.items():
        hosts[name].run(f"exec >/dev/null 2>&1\n{script}")
    before = {name: host.listing() for name, host in hosts.items()}
    own = {name: variables for name, (__, variables) in CASES.items()}
    found = run(shared_lab, "provision", hosts.values(), fails=True, host_variables=own)
    untouched = {name for name, host in hosts.items() if host.listing() == before[name]}
    return SimpleNamespace(
        hosts=hosts, found=found, untouched=untouched, reports=shared_lab.folder / "reports"
    )


@pytest.mark.parametrize("name", SSH_CASES)
def test_a_port_of_ssh_is_never_shut(ran, name):
    assert ran.hosts[name].run("nft list ruleset") == ""
    assert ran.found[name]["firewall.ports"]["found"] == "2222, a port of SSH"


def test_a_host_with_no_gpu_and_no_profile_is_not_loosened(ran):
    name = "no-gpu-shared-variables"
    assert name in ran.untouched
    assert [id for id in ran.found[name] if not id.startswith(("proof.", "fleet."))] == ["inventory.applied"]


def test_a_role_that_is_asked_for_by_name_still_runs_there_and_no_other(ran):
    host = ran.hosts["no-gpu-by-name"]
    assert host.run("sysctl -n kernel.yama.ptrace_scope; nft list ruleset").strip() == "0"


@pytest.mark.parametrize("name", ["fifo", "link"])
def test_an_odd_start_file_is_reported_and_the_rest_is_done(ran, name):
    assert ran.found[name]["access.cuda_gdb_settings"]["status"] == "blocked"
    assert "run.failed" not in ran.found[name]
    assert ran.hosts[name].run("sysctl -n kernel.yama.ptrace_scope").strip() == "0"


def test_root_deletes_nothing_that_a_users_list_names(ran):
    assert ran.hosts["prefix-removed"].succeeds("test -e /root/precious")
    assert ran.found["prefix-removed"]["conda.owner"]["found"] == "/home/alice belongs to alice"


def test_root_reads_nothing_through_a_users_link(ran):
    stored = [file.read_bytes() for file in ran.reports.rglob("*.json")]
    assert stored and not any(b"of-root" in data for data in stored)


@pytest.mark.parametrize("name", ["prefix-removed", "prefix-read", "toolkit-proved"])
def test_a_users_programs_run_as_that_user(ran, name):
    assert set(ran.hosts[name].run("cat /srv/ran").split()) == {"alice"}
