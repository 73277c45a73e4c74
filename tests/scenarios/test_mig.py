"""The program that sets GPU modes, against the stand-in nvidia-smi."""

import json
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils import gpu_modes

from tests.scenarios.linux import provision, run, standin

_MODES_ONLY = {"debuglab_profile": "server", "cuda_toolkit_managed": False, "nvidia_driver_managed": False}
_SET = "python3 /root/gpu_modes.py /root/rules.json /root/found.json"


@pytest.fixture
def host(shared_lab):
    host = shared_lab.add(f"gpu{shared_lab.next_number()}", gpus=["h100", "a100", "t4"])
    host.run("standin driver 580.82.07")
    host.write("/root/gpu_modes.py", Path(gpu_modes.__file__).read_text())
    return host


def sets(host, gpu, mig):
    host.write("/root/rules.json", json.dumps({"rules": [{"gpus": [gpu], "mig": mig}]}))
    return host.succeeds(_SET)


def instances(host):
    return sorted(line.split()[1] for line in host.run("nvidia-smi -L").splitlines() if "MIG" in line)


def test_the_stand_in_refuses_what_nvidia_smi_refuses(host):
    for command, code in {
        "nvidia-smi -i 2 -mig 1": 3,
        "nvidia-smi -i 0 -pl 199": 2,
        "runuser -u alice -- nvidia-smi -i 0 -mig 1": 4,
        "nvidia-smi mig -i 0 -cgi 9": 6,
        "nvidia-smi -i 0 -mig 1 && nvidia-smi mig -lgi": 6,
        "nvidia-smi mig -i 0 -cgi 3g.20gb": 2,
        "nvidia-smi mig -i 0 -cgi 3g.40gb,2g.20gb,2g.20gb -C": 255,
        "nvidia-smi mig -i 0 -dgi": 255,
    }.items():
        assert host.run(f"({command}) >/dev/null || echo $?").strip() == str(code), command
    assert instances(host) == ["2g.20gb", "3g.40gb"]


def test_a_layout_that_fails_halfway_leaves_the_gpu_as_it_was(host):
    host.run("standin set 0 failing_profile 1g.10gb")
    assert not sets(host, "0", "3g.40gb,1g.10gb")
    assert standin(host)["gpus"][0]["mig"] == "Disabled"
    assert sets(host, "0", "4g.40gb,3g.40gb")
    assert not sets(host, "0", "3g.40gb,1g.10gb")
    assert instances(host) == ["3g.40gb", "4g.40gb"]


def test_an_a100_that_leaves_mig_mode_at_the_next_boot_keeps_its_instances_until_then(host):
    assert sets(host, "1", "7g.40gb")
    host.run("standin set 1 client nv-hostengine")
    assert sets(host, "1", False)
    assert (instances(host), standin(host)["gpus"][1]["pending_mig"]) == (["7g.40gb"], "Disabled")


@pytest.mark.long
def test_an_a100_with_a_client_takes_one_reboot_and_absent_puts_all_back(shared_lab, host):
    host.run("standin set 1 client nv-hostengine")
    before = standin(host)
    asked = _MODES_ONLY | {
        "gpu_mode_gpus": [{"gpus": ["A100"], "mig": "3G.20gb, 1g.5gb+me", "power_limit": "250"}]
    }
    provision(shared_lab, [host], **asked)
    assert (instances(host), standin(host)["boots"]) == (["1g.5gb+me", "3g.20gb"], before["boots"] + 1)
    assert standin(host)["gpus"][1]["power_limit"] == 250
    assert not any(run(shared_lab, "provision", [host], debuglab_state="absent", **asked).values())
    assert standin(host)["gpus"] == [gpu | {"client": ""} for gpu in before["gpus"]]
