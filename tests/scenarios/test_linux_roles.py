"""The Linux roles beyond the plain path: alone in a playbook, behind a proxy, without root, after a kill."""

import json
from pathlib import Path

import yaml

from tests.lab import mirror, network
from tests.scenarios.linux import BASE, DRIVER_ONLY, driver_versions, packages, provision, run, standin

_CERTIFICATE = (
    "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=mirror.example.org "
    "-addext subjectAltName=DNS:mirror.example.org -keyout /root/key.pem -out /root/certificate.pem; "
    "cat /root/key.pem /root/certificate.pem >/root/both.pem"
)


def own_playbook(lab, hosts, tasks, *arguments, **variables):
    playbook = lab.folder / "own.yml"
    playbook.write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    done = lab.playbook(playbook, *arguments, hosts=hosts, variables=BASE | mirror.publish(lab) | variables)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_toolkits_side_by_side_through_a_proxy_from_a_mirror_with_a_private_authority(lab):
    proxy = lab.add("proxy")
    proxy.write("/root/proxy.py", (Path(mirror.__file__).parent / "proxy.py").read_text())
    proxy.run(_CERTIFICATE)
    proxy.spawn(f"python3 /root/proxy.py {network.GATEWAY} /root/both.pem")
    proxy.wait_for_port(3128)
    authority = lab.folder / "authority.pem"
    authority.write_text(proxy.run("cat /root/certificate.pem"))
    hosts = [mirror.add_host(lab, system, system) for system in ("ubuntu2404", "rhel9")]
    bare = [packages(host) for host in hosts]
    # Only the proxy knows this name.
    wanted = {
        "debuglab_nvidia_mirror": "https://mirror.example.org/files/repos",
        "debuglab_proxy": f"http://me:s3cret@{proxy.address}:3128",
        "debuglab_profile": "local",
        "cuda_toolkit_source": "packages",
        "cuda_toolkit_version": "12.8",
        "cuda_toolkit_extra_versions": ["13.0"],
        "debuglab_waivers": [
            {"check": id, "reason": "toolkit only", "until": "2999-01-01"}
            for id in ("driver.present", "driver.cuda_init")
        ],
    }
    for findings in run(lab, "provision", hosts, fails=True, **wanted).values():
        assert "CERTIFICATE_VERIFY_FAILED" in findings["run.failed"]["found"]

    run(lab, "provision", hosts, "--diff", "-v", debuglab_ca_file=str(authority), **wanted)
    assert "s3cret" not in run.last.stdout
    for host in hosts:
        assert "release 12.8" in host.run("su - alice -c 'nvcc --version'")
        assert "13.0" in host.run("/usr/local/cuda-13.0/bin/cuda-gdb --version")
        assert driver_versions(host) == set()

    run(lab, "provision", hosts, debuglab_state="absent", **wanted)
    assert [packages(host) for host in hosts] == bare


def test_the_roles_work_alone_and_the_second_run_changes_nothing(lab):
    host = mirror.add_host(lab, "gpu1", gpus=["h100"])
    roles = ("nvidia_driver", "cuda_toolkit", "nsight", "gpu_mode", "debug_access")
    tasks = [{"ansible.builtin.include_role": {"name": f"debuglab.cuda.{role}"}} for role in roles]
    before = host.listing()
    assert "+nvidia-kernel-open-dkms 580.95.05-1" in own_playbook(lab, [host], tasks, "--check", "--diff")
    assert host.listing() == before
    own_playbook(lab, [host], tasks)
    host.run("standin boot")
    assert "changed=0" in own_playbook(lab, [host], tasks)

    findings = run(lab, "audit", [host], fails=None, ansible_become=False, ansible_user="alice")["gpu1"]
    assert {id: finding["status"] for id, finding in findings.items()} == {
        "firewall.rules": "unknown",
        "firewall.shut": "unknown",
    }


def test_an_install_that_was_killed_is_finished_and_can_still_be_undone(lab):
    host = mirror.add_host(lab, "gpu1")
    bare = packages(host)
    # Ends the module, apt and dpkg while the driver's module is being built.
    killer = """#!/bin/sh
        rm $0; pid=$PPID
        for _ in 1 2 3 4; do all="$all $pid"; pid=$(ps -o ppid= -p $pid); done
        kill -9 $all"""
    host.write("/usr/local/sbin/dkms", killer, 0o755)
    host.write("/etc/apt/apt.conf.d/path", 'DPkg::Path "/usr/local/sbin:/usr/sbin:/usr/bin";\n')
    assert "run.failed" in run(lab, "provision", [host], fails=True, **DRIVER_ONLY)["gpu1"]
    assert host.run("dpkg --audit") != ""
    provision(lab, [host], **DRIVER_ONLY)
    assert standin(host)["loaded"]["version"] == "580.95.05"
    run(lab, "provision", [host], nvidia_driver_state="absent", **DRIVER_ONLY)
    assert packages(host) == bare


def test_secure_boot_is_read_from_the_firmwares_variables(lab):
    hosts = [mirror.add_host(lab, name) for name in ("enrolled", "unenrolled")]
    for host in hosts:
        variables = "/sys/firmware/efi/efivars"
        host.write(f"{variables}/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", "\x06\0\0\0\x01")
        host.write(
            f"{variables}/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23", "head, key of enrolled, tail"
        )
        host.write("/var/lib/dkms/mok.pub", f"key of {host.name}")
    findings = run(lab, "provision", hosts, fails=True, **DRIVER_ONLY)
    assert findings["enrolled"] == {}
    assert findings["unenrolled"]["driver.secure_boot"]["status"] == "blocked"
    assert driver_versions(hosts[1]) == set()


def test_the_nvidia_gpu_module(lab):
    host = lab.add("gpu1", gpus=["h100", "h100", "rtx4090"])
    host.run("standin driver 580.82.07; standin job alice train.py --gpu 1")
    change = {"gpus": ["0000:1a:00.0"], "ecc": False, "persistence": True}
    calls = {
        "rehearsed": (change, {"check_mode": True, "diff": True}),
        "made": (change, {}),
        "again": (change, {}),
        "no_ecc": ({"ecc": True, "persistence": True, "force": True}, {}),
        "busy": ({"gpus": ["H100"], "compute_mode": "prohibited"}, {}),
        "absent": ({"gpus": ["A100"]}, {}),
    }
    tasks = [
        {"debuglab.cuda.nvidia_gpu": arguments, "register": name, "ignore_errors": True, **keywords}
        for name, (arguments, keywords) in calls.items()
    ]
    saved = "{{ [" + ", ".join(calls) + "] | to_json }}"
    own_playbook(lab, [host], [*tasks, {"ansible.builtin.copy": {"content": saved, "dest": "/root/results"}}])
    rehearsed, made, again, no_ecc, busy, absent = json.loads(host.run("cat /root/results"))

    assert (rehearsed["changed"], made["changed"], again["changed"]) == (True, True, False)
    assert rehearsed["gpus"] == made["gpus"] == again["gpus"]
    assert (
        made["gpus"][0]["current"]["ecc"],
        made["gpus"][0]["pending"]["ecc"],
        again["reboot_required"],
    ) == (True, False, True)
    assert rehearsed["diff"]["before"] != rehearsed["diff"]["after"]
    assert "GPU 2 (NVIDIA GeForce RTX 4090) has no ecc" in no_ecc["msg"]
    assert "runs train.py" in busy["msg"]
    assert "no GPU matches 'A100'" in absent["msg"]
    assert [(gpu["persistence"], gpu["compute"]) for gpu in standin(host)["gpus"]] == [
        ("Enabled", "Default"),
        *[("Disabled", "Default")] * 2,
    ]
