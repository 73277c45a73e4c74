"""Snapshot, lock and bundle a test host, destroy it, and build it again where there is no way out."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.lab import Lab, images, mirror, network
from tests.playbooks import ROOT
from tests.released import released_checkout
from tests.scenarios.linux import BASE, DRIVER_ONLY, packages, provision, working_driver

BIN = Path(sys.executable).parent
# Not the newest of either, so that a rebuild that chose for itself would show.
ORIGINAL = {
    "nvidia_driver_version": "570",
    "cuda_toolkit_version": "12.8",
    "gpu_mode_compute_mode": "exclusive_process",
}
SYSTEMS = {
    "debian12": ({"debug_firewall_clients": ["192.0.2.0/24"]}, images.NFTABLES),
    "rhel9": ({"debuglab_profile": "server"}, None),
}


def controller(lab, folder, program, *arguments, rc=0):
    """A command on the lab's network, which leads nowhere but to that lab's own files."""
    done = subprocess.run(
        lab.command(*program, *arguments),
        cwd=folder,
        env=os.environ
        | {
            "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
            "PYTHONPATH": str(ROOT / "collections"),
            "PATH": f"{BIN}:{os.environ['PATH']}",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == rc and "Traceback" not in done.stdout, done.stdout[-5000:]
    return done.stdout


PLAYBOOK = [BIN / "ansible-playbook"]
DEBUGLAB = [sys.executable, "-m", "debuglab"]


def observed(folder):
    """What every check found, which is all that is managed."""
    entry = json.loads((folder / "reports/report.json").read_text())["hosts"]["gpu1"]
    # driver.source words its `ok` from apt's index of the repository, which an offline host never gets.
    return sorted(
        (f["id"], f["status"], "" if f["id"] == "driver.source" else f["found"])
        for f in entry["findings"]
        if f["id"] != "gpu.gone"
    )


def listing(host):
    """SQLite touches its shared-memory file even when rpm only reads."""
    return {path: status for path, status in host.listing().items() if not path.endswith("rpmdb.sqlite-shm")}


def reach(lab, host, folder):
    """The rebuilt host has a new address, in another lab."""
    variables = lab.connection() | {"ansible_host": host.address, "debuglab_bundle": str(folder / "bundle")}
    return ["-i", "snapshot", "-e", json.dumps(variables)]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_destroyed_host_comes_back_the_same_with_no_network(lab, tmp_path, system):
    variables, image = SYSTEMS[system]
    original = mirror.add_host(lab, "gpu1", system, image=image)
    provision(lab, [original], **ORIGINAL, **variables)
    if image:  # the rebuilt host lacks nftables, and gets Debian's real one from the bundle
        original.write("/etc/apt/sources.list.d/debian.list", f"deb {network.DEBIAN_URL} bookworm main\n")
        original.write("/etc/apt/preferences.d/last", "Package: *\nPin: release o=Debian\nPin-Priority: 1\n")
    own = {"debuglab_report_dir": "reports", "debuglab_cache_dir": str(tmp_path / "cache")}
    jump = {"ansible_ssh_common_args": "-oSetEnv=TOKEN=hunter2"}
    reached = lab.inventory([original], {"verify_proof": "never"} | mirror.publish(lab) | own | jump)
    said = controller(lab, tmp_path, PLAYBOOK, "debuglab.cuda.snapshot", "-i", reached, "--become")
    assert "may be secret: ansible_ssh_common_args" in said
    described = yaml.safe_load((tmp_path / "snapshot/group_vars/all.yml").read_text())
    assert described["nvidia_driver_version"].startswith("570.") and "debuglab_waivers" not in described
    assert described["ansible_become"] and "hunter2" not in str(described)
    assert "new: " in controller(lab, tmp_path, DEBUGLAB, "bundle", "-i", "snapshot")
    assert "is up to date" in controller(lab, tmp_path, DEBUGLAB, "lock", "-i", "snapshot")
    controller(
        lab, tmp_path, PLAYBOOK, "debuglab.cuda.audit", "-i", "snapshot", "-e", "debuglab_bundle=bundle"
    )
    before, installed = observed(tmp_path), packages(original)
    original.stop()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    with Lab.start() as island:
        bare = mirror.add_host(island, "gpu1", system)
        for repository in island.files.iterdir():
            repository.unlink()
        assert not bare.succeeds("dnf --refresh makecache" if "rhel" in system else "apt-get update -eany")
        (victim,) = tmp_path.glob("bundle/files/*/cuda-nvcc-*")
        whole, untouched = victim.read_bytes(), listing(bare)
        for damage, said in (
            (lambda: victim.write_bytes(whole + b"!"), "was altered"),
            (victim.unlink, "lacks"),
        ):
            damage()
            controller(
                island, tmp_path, PLAYBOOK, "debuglab.cuda.provision", *reach(island, bare, tmp_path), rc=2
            )
            (found,) = [found for id, __, found in observed(tmp_path) if id == "lock.files"]
            assert victim.name in found and said in found
        assert listing(bare) == untouched
        victim.write_bytes(whole)

        controller(island, tmp_path, PLAYBOOK, "debuglab.cuda.provision", *reach(island, bare, tmp_path))
        controller(island, tmp_path, PLAYBOOK, "debuglab.cuda.audit", *reach(island, bare, tmp_path))
        assert observed(tmp_path) == before
        assert packages(bare) == installed


def test_a_lock_made_on_a_bare_host_shows_its_changes_and_names_what_is_gone(lab, tmp_path):
    host = mirror.add_host(lab, "gpu1")
    own = {"debuglab_profile": "server", "debuglab_report_dir": "reports", "debuglab_cache_dir": "cache"}
    inventory = ["-i", lab.inventory([host], BASE | mirror.publish(lab) | own)]
    untouched = host.listing()
    assert "driver 570." in controller(
        lab, tmp_path, DEBUGLAB, "lock", *inventory, "-e", "nvidia_driver_version=570"
    )
    assert "-> 580." in controller(
        lab, tmp_path, DEBUGLAB, "lock", *inventory, "-e", "nvidia_driver_version=580"
    )
    locked = ["debuglab.cuda.provision", *inventory, "-e", "debuglab_lock=debuglab.lock"]
    contradicted = controller(lab, tmp_path, PLAYBOOK, *locked, "-e", "nvidia_driver_version=570", rc=2)
    assert "but the lock has 580." in contradicted

    lock = (tmp_path / "debuglab.lock").read_text()
    (tmp_path / "debuglab.lock").write_text(
        lock.replace("/cuda-nvcc-", "/gone-nvcc-").replace("/dkms_", "/gone_")
    )
    controller(lab, tmp_path, PLAYBOOK, *locked, rc=2)
    (found,) = [found for id, __, found in observed(tmp_path) if id == "lock.files"]
    assert "gone-nvcc-" in found and "gone_" in found and host.listing() == untouched

    (tmp_path / "debuglab.lock").write_text(lock)
    small = "mkdir /run/small; mount -t tmpfs -o nr_inodes=6,mode=1777 none /run/small"
    subprocess.run(["nsenter", "--target", str(host.pid), "--mount", "sh", "-ec", small], check=True)
    controller(lab, tmp_path, PLAYBOOK, *locked, "-e", "ansible_remote_tmp=/run/small", rc=2)
    (found,) = [found for id, __, found in observed(tmp_path) if id == "run.failed"]
    assert "can't be copied to /run/small" in found and "ansible_remote_tmp" in found

    controller(lab, tmp_path, PLAYBOOK, *locked)
    assert packages(host)["nvidia-driver-cuda"] == json.loads(lock)["builds"][0]["driver"]


def hand_built(lab):
    """Build a debug host as a site would: with its own source line and key, and with no cuda-keyring."""
    host = mirror.add_host(lab, "gpu1")
    key = (lab.files / "repos/debian12/x86_64/3bf863cc.pub").read_text()
    host.write("/etc/apt/keyrings/site.asc", key)
    source = f"deb [signed-by=/etc/apt/keyrings/site.asc] {mirror.URL}/debian12/x86_64/ /\n"
    host.write("/etc/apt/sources.list.d/site.list", source)
    host.write(
        "/etc/apt/preferences.d/site", "Package: *nvidia* libcuda*\nPin: version 570.*\nPin-Priority: 1001\n"
    )
    host.write(
        "/etc/modprobe.d/site.conf",
        "blacklist nouveau\noptions nvidia NVreg_EnableGpuFirmware=0\noptions nvidia-drm modeset=1\n",
    )
    host.write("/etc/rc.local", "#!/bin/sh\nnvidia-smi -lgc 1200\n", 0o755)
    names = (
        f"linux-headers-{images.STANDIN_KERNEL} nvidia-kernel-open-dkms nvidia-driver-cuda cuda-toolkit-12-8"
    )
    host.run(f"apt-get update; apt-get install -y {names}; standin boot")
    assert working_driver(host) == "570.172.08"
    return host


def test_a_hand_built_host_comes_back_with_no_network_and_can_then_debug(lab, tmp_path):
    original = hand_built(lab)
    own = {"debuglab_profile": "debug_host", "debuglab_report_dir": "reports", "debuglab_cache_dir": "cache"}
    reached = lab.inventory([original], BASE | mirror.publish(lab) | own)
    said = controller(lab, tmp_path, PLAYBOOK, "debuglab.cuda.snapshot", "-i", reached)
    bundled = controller(lab, tmp_path, DEBUGLAB, "bundle", "-i", "snapshot")
    original.stop()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    with Lab.start() as island:
        bare = mirror.add_host(island, "gpu1")
        for repository in island.files.iterdir():
            repository.unlink()
        assert not bare.succeeds("apt-get update -eany")
        provisioning = ["debuglab.cuda.provision", *reach(island, bare, tmp_path)]
        manifest, untouched = tmp_path / "bundle/manifest.json", listing(bare)
        whole = manifest.read_text()
        # The bundles that release 0.1.0 made of such a host have no key.
        manifest.write_text(whole.replace('"signing_key"', '"unused"'))
        controller(island, tmp_path, PLAYBOOK, *provisioning, rc=2)
        (refusal,) = [found for id, __, found in observed(tmp_path) if id == "run.failed"]
        assert listing(bare) == untouched
        manifest.write_text(whole)

        controller(island, tmp_path, PLAYBOOK, *provisioning)
        assert working_driver(bare) == "570.172.08" and "12.8" in bare.run(
            "/usr/local/cuda/bin/nvcc --version"
        )
        assert "EnableGpuFirmware: 0" in bare.run("cat /proc/driver/nvidia/params")
        assert "libcudadebugger1" in packages(bare)
    assert "`debuglab lock`" in refusal and "To provision from the bundle" in bundled
    written = (tmp_path / "snapshot/group_vars/all.yml").read_text()
    for lost in ("nvidia-drm", "/etc/rc.local", "/etc/apt/preferences.d/site", "libcudadebugger1"):
        assert lost in said and lost in written


def test_a_host_between_dnf_upgrade_and_its_reboot_is_locked_and_a_failed_host_fails_the_bundle(
    lab, tmp_path
):
    host, stopped = mirror.add_host(lab, "gpu1", "rhel9"), lab.add("gpu2")
    if not released_checkout(tmp_path / "release", "e2e356b"):
        pytest.skip("this clone lacks the commit e2e356b")
    variables = BASE | DRIVER_ONLY | mirror.publish(lab)
    done = lab.playbook("provision.yml", hosts=[host], variables=variables, checkout=tmp_path / "release")
    assert done.returncode == 0, done.stdout
    host.run("dnf -y upgrade")
    own = {"debuglab_cache_dir": "cache"}
    inventory = ["-i", lab.inventory([host, stopped], variables | own)]
    stopped.stop()
    for __ in ("the run that makes the lock", "a run that finds the lock"):
        said = controller(lab, tmp_path, DEBUGLAB, "bundle", *inventory, rc=2)
        assert "cannot install both" not in said
        assert "gpu2" in said and "is not complete" in said and "To provision from the bundle" not in said
    said = controller(lab, tmp_path, DEBUGLAB, "bundle", *inventory, "--limit", "gpu1")
    assert mirror.catalogue.EL_KERNELS[1] in said and "To provision from the bundle" in said
