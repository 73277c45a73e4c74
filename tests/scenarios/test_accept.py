"""The acceptance test against the stand-in for libcuda. Each host has its own fault, and one run serves all."""

import json
import re

import pytest
import yaml

from tests.lab.mirror.catalogue import HANGING, MISCOMPUTING, NOT_STARTING

GOOD = "580.82.07"
_LIBRARY = "/usr/local/lib/libcuda.so.1 /usr/lib/*/libcuda.so.1"
_MIG = "nvidia-smi -i 1 -mig 1"
_EXCLUSIVE = "nvidia-smi -c EXCLUSIVE_PROCESS"
# The driver, what is done to the host, and what each of its devices then gives.
CASES = {
    "sound": (GOOD, _EXCLUSIVE, ["passed", "passed"]),
    "shared": (GOOD, "standin job alice train.py", ["passed", "passed"]),
    "taken": (GOOD, f"{_EXCLUSIVE}; standin job alice train.py", ["busy cuCtxCreate", "passed"]),
    "prohibited": (GOOD, "nvidia-smi -i 1 -c PROHIBITED", ["passed", "failed cuCtxCreate .* prohibited"]),
    "lost": (GOOD, "standin set 0 lost yes", ["failed cuInit .*NO_DEVICE", "passed"]),
    "no-instance": (GOOD, _MIG, ["passed", "failed cuInit .*NO_DEVICE"]),
    "mig": (
        GOOD,
        f"{_MIG}; nvidia-smi mig -cgi 9,9 -C",
        ["passed", "failed .* another device", "passed", "passed"],
    ),
    "root-only": (GOOD, "chmod 600 /proc/driver/nvidia/control", ["failed cuInit .*NO_DEVICE"] * 2),
    "no-library": (GOOD, f"rm {_LIBRARY}", ["failed libcuda.so.1 can't be loaded"] * 2),
    "crashing": (GOOD, f"truncate -s 4096 {_LIBRARY}", ["failed dlopen crashed"] * 2),
    "not-starting": (NOT_STARTING, "true", [r"failed cuInit returned CUDA_ERROR_UNKNOWN \(999\)"] * 2),
    "miscomputing": (MISCOMPUTING, "true", ["passed", "failed .* 1 of its .* wrong"]),
    "hanging": (HANGING, "true", ["failed cuCtxSynchronize gave no answer in 8 s"] * 2),
}


@pytest.fixture(scope="module")
def results(shared_lab, tmp_path_factory):
    folder, own, before = tmp_path_factory.mktemp("accept"), {}, {}
    for name, (driver, script, __) in CASES.items():
        host = shared_lab.add(name, gpus=("h100", "h100"))
        smi = "/opt/standin/nvidia-smi"
        script = script.replace("nvidia-smi", smi)
        listed = host.run(f"standin driver {driver}; {smi} -L; {script}; {smi} -L")
        own[name] = {"uuids": list(dict.fromkeys(re.findall(r"UUID: ([\w-]+)", listed)))}
        before[name] = host.listing()
    save = {"content": "{{ tested | to_json }}", "dest": f"{folder}/{{{{ inventory_hostname }}}}"}
    tasks = [
        {
            "debuglab.cuda.accept": {"devices": "{{ uuids }}", "user": "alice", "timeout": 8},
            "become": True,
            "register": "tested",
        },
        {"ansible.builtin.copy": save, "delegate_to": "localhost"},
    ]
    (folder / "own.yml").write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    done = shared_lab.playbook(folder / "own.yml", host_variables=own)
    assert done.returncode == 0, done.stdout
    assert {host.name: host.listing() for host in shared_lab.hosts()} == before
    return {name: (own[name]["uuids"], json.loads((folder / name).read_text())) for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_each_device_gets_its_own_outcome(results, name):
    uuids, result = results[name]
    assert (result["user"], result["changed"]) == ("alice", False)
    for uuid, expected in zip(uuids, CASES[name][2], strict=True):
        assert re.match(expected, "{outcome} {detail}".format(**result["devices"][uuid]))
