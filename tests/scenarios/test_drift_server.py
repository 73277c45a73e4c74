"""A shared server: its drift matrix, and its containers through an upgrade, a snapshot and `absent`."""

import json
import shlex
from pathlib import Path

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.module_utils.proof import container
from ansible_collections.debuglab.cuda.plugins.module_utils.proof.bench import Bench

from tests.lab import engines, mirror
from tests.scenarios.drift_server import CONFORMING, GPUS, PROBES, ROWS
from tests.scenarios.linux import BASE, DRIVER_ONLY, packages, provision, run, upgrade_everything
from tests.scenarios.matrix import assert_row, try_rows

_BOOT = "for name in nvidia-persiste nvidia-imex nv-hostengine; do pkill $name || true; done; standin boot"
_DOCKER = {"log-level": "warn", "proxies": {"https-proxy": "http://joe:s3cret@proxy.example.org"}}
_CONTAINERD = "/etc/containerd/config.toml"
_PODMAN_ONLY = DRIVER_ONLY | {"gpu_containers_runtimes": ["podman"], "nvidia_driver_version": "580.82.07"}


def works(host, probe):
    """Now, and after a boot."""
    script = PROBES.get(probe, probe)
    return host.succeeds(script, may_mount=True) and host.succeeds(f"{_BOOT}\n{script}", may_mount=True)


def bare_server(lab, name, gpus):
    host = mirror.add_host(lab, name, gpus=gpus, image=engines.IMAGE)
    engines.add_device_nodes(host, len(gpus))
    return host


@pytest.fixture(scope="module")
def image(shared_lab):
    host = bare_server(shared_lab, "first", GPUS)
    host.run(f"apt-get install -y linux-image-standin=6.1-1; sed -i '1i # Ask Joe first.' {_CONTAINERD}")
    host.run(f"cp {_CONTAINERD} /root/config.toml")
    host.write("/etc/docker/daemon.json", json.dumps(_DOCKER), 0o600)
    host.write("/etc/nvidia-imex/nodes_config.cfg", "192.0.2.1\n")
    provision(shared_lab, [host], "--diff", **CONFORMING)
    assert "s3cret" not in run.last.stdout
    assert [name for name, probe in PROBES.items() if not host.succeeds(probe, may_mount=True)] == []
    return shared_lab.freeze(host)


@pytest.fixture(scope="module")
def matrix(shared_lab, image):
    # A copy has neither the first host's processes nor its /run.
    return try_rows(shared_lab, image, ROWS, CONFORMING, works, start="standin boot")


@pytest.mark.parametrize("name", ROWS)
def test_the_audit_agrees_with_the_host_and_provision_repairs_drift_alone(matrix, name):
    assert_row(matrix, name)


@pytest.mark.long
def test_a_snapshot_describes_it_and_absent_puts_the_engines_files_back(shared_lab, image, tmp_path):
    host = shared_lab.add("undone", image)
    host.run("standin boot")
    variables = BASE | mirror.publish(shared_lab) | {"debuglab_snapshot_dir": str(tmp_path / "snapshot")}
    done = shared_lab.playbook("debuglab.cuda.snapshot", hosts=[host], variables=variables)
    assert done.returncode == 0, done.stdout
    files = sorted((tmp_path / "snapshot").glob("*_vars/*.yml"))
    described = {name: value for file in files for name, value in yaml.safe_load(file.read_text()).items()}
    same = [name for name in CONFORMING if name.startswith("nvidia_driver")] + ["gpu_containers_runtimes"]
    assert {name: described.get(name) for name in same} == {name: CONFORMING[name] for name in same}
    assert described["gpu_containers_version"] == "1.17.8" and "debuglab_waivers" not in described

    run(shared_lab, "provision", [host], debuglab_state="absent", **CONFORMING)
    assert json.loads(host.run("cat /etc/docker/daemon.json")) == _DOCKER
    assert host.run(f"cmp {_CONTAINERD} /root/config.toml; stat -c %a /etc/docker/daemon.json") == "600\n"
    assert [name for name in packages(host) if "nvidia" in name or "datacenter" in name] == []
    assert (
        host.run("find /etc /run/cdi -name 'debuglab-*' -o -name 'nvidia*.service' -o -name nvidia.yaml")
        == ""
    )


@pytest.mark.long
def test_a_container_keeps_its_gpu_and_gets_the_new_driver_once_it_has_ended(shared_lab):
    host = bare_server(shared_lab, "busy", ["h100"])

    def podman(script):
        return host.run(engines.with_podman(script), may_mount=True)

    # The newest toolkit's own spec is one that this Podman can't read.
    provision(shared_lab, [host], **_PODMAN_ONLY)
    podman("podman run -d --name notebook --device nvidia.com/gpu=all localhost/busybox sleep 9999")
    newer = _PODMAN_ONLY | {"nvidia_driver_version": "580.95.05", "gpu_containers_version": "1.17.8"}
    found = run(shared_lab, "provision", [host], fails=True, **newer)[host.name]
    assert {"reboot.possible", "containers.unused"} <= set(found)
    assert packages(host)["libnvidia-container1"] == "1.19.1"
    assert "580.82.07" in podman("podman exec notebook ls /usr/lib/x86_64-linux-gnu; podman rm -ft0 notebook")

    provision(shared_lab, [host], **newer)
    seen = podman(
        "podman run --rm --device nvidia.com/gpu=all localhost/busybox ls /dev /usr/lib/x86_64-linux-gnu"
    )
    assert {"nvidia0", "nvidiactl", "libcudadebugger.so.580.95.05"} <= set(seen.split())


@pytest.mark.long
def test_dnf_holds_the_toolkit_and_the_kernel_beside_the_driver(shared_lab):
    host = mirror.add_host(shared_lab, "el", "rhel9")
    asked = DRIVER_ONLY | {"nvidia_driver_version": "580.82.07", "nvidia_driver_hold_kernel": True}
    asked |= {"gpu_containers_managed": True, "gpu_containers_version": "1.17.8", "nvidia_driver_dcgm": True}
    provision(shared_lab, [host], **asked)
    before = host.run("rpm -qa | sort")
    host.run("dnf -y upgrade")
    assert host.run("rpm -qa | sort") == before and host.succeeds("pgrep nv-hostengine")

    provision(shared_lab, [host], **asked | {"gpu_containers_version": "1.19"})
    upgrade_everything(host)
    assert (packages(host)["libnvidia-container1"], packages(host)["nvidia-driver-cuda"]) == (
        "1.19.1",
        "580.82.07",
    )


@pytest.mark.long
@pytest.mark.parametrize("system", ["ubuntu2404", "rhel9"])
def test_dcgm_follows_the_driver_to_the_next_cuda_release(shared_lab, system):
    host = mirror.add_host(shared_lab, f"dcgm-{system}", system)
    for branch, major in (("570", 12), ("580", 13)):
        assert f"datacenter-gpu-manager-4-cuda{major}" not in packages(host)
        provision(shared_lab, [host], **DRIVER_ONLY, nvidia_driver_version=branch, nvidia_driver_dcgm=True)
        assert packages(host)[f"datacenter-gpu-manager-4-cuda{major}"].endswith("4.4.1")


def test_a_node_of_the_gpu_operator_is_left_alone(shared_lab):
    host = mirror.add_host(shared_lab, "operator")
    host.run("standin driver 580.82.07; nvidia-smi -q -x >/root/gpus.xml; rm -f $(which -a nvidia-smi)")
    host.write(
        "/run/nvidia/driver/usr/bin/nvidia-smi",
        '#!/bin/sh\nwhile read -r l; do echo "$l"; done </gpus.xml\n',
        0o755,
    )
    host.run(
        "cd /run/nvidia/driver; cp /root/gpus.xml .; cp --parents -L /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') ."
    )
    before = host.listing()
    unasked = run(shared_lab, "provision", [host], **CONFORMING)[host.name]
    assert (
        list(unasked) == ["driver.cuda_init", "inventory.applied"]
        and "Operator" in unasked["driver.cuda_init"]["found"]
    )
    found = {finding["id"]: finding["found"] for finding in shared_lab.report()[host.name]["findings"]}
    assert found["driver.responds"] == "driver 580.82.07" and found["driver.left_alone"].startswith(
        "left alone"
    )

    host.run("rm -r /run/nvidia/driver/*; mkdir /run/nvidia/validations")
    restarting = run(shared_lab, "provision", [host], fails=True, **CONFORMING)[host.name]
    assert "not ready" in restarting["driver.present"]["found"] and host.listing() == before


def test_podman_takes_the_proofs_command_and_runs_it_as_an_ordinary_user_with_the_gpu(shared_lab, image):
    host = shared_lab.add("proving", image)
    host.write("/srv/image/bin/nvcc", '#!/bin/sh\necho "$@" >flags; grep -q __global__ "$4"\n', 0o755)
    tells = "cat flags; id -u; echo $CUDA_VISIBLE_DEVICES; ls /dev/nvidia0; read -r line; echo $line"
    host.write("/srv/image/bin/cuda-gdb", f"#!/bin/sh\n{tells}\n", 0o755)
    bench = Bench(Path(), {}, None, 60, visible="MIG-1")
    command = shlex.join(container.command("podman", "localhost/devel", "proof", bench, ["7", "-G"]))
    script = f"tar -C /srv/image -c . | podman import -q - localhost/devel >/dev/null; echo asked | {command}"
    said = host.run(engines.with_podman(f"standin boot; {script}; podman ps -aq"), may_mount=True)
    assert said.splitlines() == ["-G -o proof debuglab_proof.cu", "65534", "MIG-1", "/dev/nvidia0", "asked"]


@pytest.mark.long
def test_a_node_whose_operator_has_no_driver_gets_ours_but_no_mig_layout(shared_lab):
    host = mirror.add_host(shared_lab, "joined")
    host.run("mkdir -p /run/nvidia/validations; cp /bin/sleep /tmp/nvidia-mig-manager")
    provision(shared_lab, [host], nvidia_driver_managed=True, **DRIVER_ONLY)
    host.spawn("/tmp/nvidia-mig-manager 600")
    wanted = DRIVER_ONLY | {"gpu_mode_managed": True, "gpu_mode_mig": ["7g.80gb"]}
    found = run(shared_lab, "provision", [host], fails=True, **wanted)[host.name]
    assert "MIG manager" in found["gpu.mig_owner"]["found"] and "MIG" not in host.run("nvidia-smi -L")
