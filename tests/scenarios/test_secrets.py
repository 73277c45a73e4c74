"""A marked secret in every file and variable that a run reads reaches no output, even when a task fails."""

import json
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

from ansible.parsing.vault import VaultLib, VaultSecret

from tests.lab import engines, mirror
from tests.scenarios.linux import run

MARK = "Zq7marked"
EVERYTHING = {
    "debuglab_profile": "debug_host",
    "gpu_containers_runtimes": ["docker", "containerd", "podman"],
    "cuda_toolkit_modules": True,
    "debug_access_users": ["alice"],
    "debug_firewall_clients": ["192.0.2.10"],
    "gpu_mode_compute_mode": "exclusive_process",
    "verify_user": "alice",
}
# The host's Python notes each file that is opened, so that no list here has to keep up with the survey.
_NOTE_EACH_FILE = """import os, sys
log = os.open("/run/opened", os.O_WRONLY | os.O_APPEND)
sys.addaudithook(lambda event, args: event == "open" and os.write(log, f"{args[0]}\\n".encode()))
"""
_UNITS = "/etc/systemd/system"
# Where a secret is more than a comment.
_IN_SETTINGS = {
    f"{_UNITS}/docker.service.d/aws.conf": "[Service]\nEnvironment=AWS_SECRET_ACCESS_KEY={}\nEnvironment=A={}\n",
    f"{_UNITS}/docker.service.d/flags.conf": "[Service]\nExecStart=\nExecStart=/usr/sbin/dockerd --label {}\n",
    f"{_UNITS}/nvidia-persistenced.service": "[Service]\nExecStart=/usr/bin/env A={} /bin/true\n",
    "/etc/rc.local": "#!/bin/sh\nrmmod nvidia && curl -u me:{} example.org\n",
    "/etc/environment": "A={}\nLD_LIBRARY_PATH=/opt/{}\nCUDA_VISIBLE_DEVICES={}\n",
    "/etc/profile.d/site.sh": "export A={}; echo $A; echo $A >&2\n",
    "/etc/profile.d/debuglab-cuda.sh": "export A={}\n",
    "/home/alice/.profile": "export B={}; env\n",
    "/home/alice/.cuda-gdbinit": "set environment A {}\n",
    "/etc/modprobe.d/site.conf": "install nvidia-uvm /usr/local/bin/licensed {}\noptions nvidia licence={}\n",
    "/etc/default/grub": 'GRUB_DEFAULT=0 # {}\nGRUB_CMDLINE_LINUX="luks.key={} iommu=pt"\n',
    "/etc/lmod/modules/cuda/13.0": "#%Module1.0\nsetenv A {}\n",
    "/etc/apt/sources.list.d/vendor.list": "deb [signed-by=/a] https://me:{}@example.org/{}?sig={} all main\n",
    "/etc/apt/sources.list.d/unsigned.list": "deb https://example.org/{}/deb/debian bookworm main\n",
    "/etc/apt/preferences.d/site": "Explanation: {}\nPackage: *nvidia*\nPin: origin example.org\nPin-Priority: 5\n",
    "/etc/dnf/plugins/versionlock.list": "# {}\n",
    "/etc/docker/daemon.json": '{"proxies": {"https-proxy": "{}"}}',
    "/etc/cdi/nvidia.yaml": "kind: nvidia.com/gpu\ncontainerEdits:\n  env: [A={}]\n",
}
_HOOK = """- name: Log in with {{ site_api_token }}
  ansible.builtin.shell: >-
    for secret in {{ [ansible_become_password, debuglab_share_password, site_api_token, bmc,
    site.database.password, site_mirror, lookup('env', 'SITE_TOKEN')] | map('quote') | join(' ') }};
    do echo "no $secret"; echo "no $secret" >&2; done; exit 1
"""


def plant_in_files(lab, host):
    for path, text in _IN_SETTINGS.items():
        host.write(path, text.replace("{}", MARK), 0o600 if "aws" in path else 0o644)
    host.run(f"iptables -A INPUT -p tcp --dport 9 -m comment --comment {MARK} -j DROP")
    host.spawn(f"A={MARK} exec sh -c 'sleep 999; : {MARK}'")
    host.write("/run/opened", "", 0o666)
    host.write("/usr/lib/python3/dist-packages/opened.py", _NOTE_EACH_FILE)
    host.write("/usr/lib/python3/dist-packages/opened.pth", "import opened\n")
    run(lab, "audit", [host], fails=True, **EVERYTHING)
    opened = set(host.run("cat /run/opened; rm /usr/lib/python3/dist-packages/opened.*").splitlines())
    assert opened >= {f"{_UNITS}/docker.service.d/aws.conf", "/etc/default/grub"}
    places = (
        "/etc/",
        "/boot/",
        "/lib/systemd/",
        "/usr/lib/systemd/",
        "/lib/modprobe.d/",
        "/usr/lib/sysctl.d/",
    )
    files = [
        path for path in opened if path.startswith(places) and not path.endswith((".json", ".pyc", ".gpg"))
    ]
    host.run("\n".join(f"! grep -Iqs . '{path}' || printf '\\n# {MARK}\\n' >>'{path}'" for path in files))


def test_no_secret_of_the_host_or_the_inventory_reaches_any_output(lab, tmp_path, monkeypatch):
    host = mirror.add_host(lab, "server", image=engines.IMAGE)
    host.run("standin driver 580.82.07")
    plant_in_files(lab, host)
    (tmp_path / "hook.yml").write_text(_HOOK)
    (tmp_path / "key").write_text("key")
    vault = VaultLib([("default", VaultSecret(b"key"))])
    (tmp_path / "vault.yml").write_bytes(vault.encrypt(f"bmc: {MARK}-vault\n"))
    monkeypatch.setenv("SITE_TOKEN", f"{MARK}-environment")
    secrets = {
        "debuglab_share_password": f"it's {MARK}",
        "site": {"database": {"password": f'"{MARK}"'}},
        "site_mirror": f"https://me:{MARK}-url@example.org/",
        "ansible_become_password": f"{MARK}-become",
        "debuglab_hooks": {"before_change": str(tmp_path / "hook.yml")},
    }
    options = ["-e", f"site_api_token={MARK}-option", "-e", f"@{tmp_path}/vault.yml"]
    options += ["--vault-password-file", str(tmp_path / "key")]

    run(lab, "audit", [host], *options, fails=True, **EVERYTHING, **secrets)
    said = [run.last.stdout]
    found = run(lab, "provision", [host], "--tags", "gpu_mode", *options, fails=True, **EVERYTHING, **secrets)
    assert found[host.name]["run.failed"]["found"].count("no ") == 7
    said.append(run.last.stdout)
    reports, debuglab = lab.folder / "reports", Path(sys.executable).with_name("debuglab")
    for arguments in (
        ["report", "--bug", reports],
        ["doctor", "--target", host.name, "--reports", reports, "--json"],
    ):
        said.append(
            subprocess.run([debuglab, *arguments], capture_output=True, text=True, check=False).stdout
        )
    assert json.loads(said[-1])["findings"]

    assert [line for text in said for line in text.splitlines() if MARK in line] == []
    files = {path: path.read_bytes() for path in reports.rglob("*") if path.is_file()}
    with zipfile.ZipFile(reports / "debuglab-bug.zip") as archive:
        files |= {name: archive.read(name) for name in archive.namelist()}
    assert {"failures/server.json", "surveys/server.json", reports / "history.json"} <= files.keys()
    assert {
        name: data.partition(MARK.encode())[0][-150:] for name, data in files.items() if MARK.encode() in data
    } == {}
    assert not host.succeeds(f"grep -rs {MARK} /var/lib/debuglab")
    private = [*reports.glob("surveys/*"), *reports.glob("runs/*/failures/*"), reports / "debuglab-bug.zip"]
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o600] * 3
