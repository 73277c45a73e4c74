"""Our reading of MIG and power fields against nvidia-smi's own queries. Nothing is set."""

import shutil
import subprocess

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils import gpu_modes
from ansible_collections.debuglab.cuda.plugins.module_utils.survey import mig
from ansible_collections.debuglab.cuda.plugins.module_utils.survey.context import Context
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.smi import condense, parse_smi
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu_mode.mig import offered

from tests import hosts

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
SWITCH = {"Enabled": True, "Disabled": False, "[N/A]": None}


def smi(*arguments):
    return subprocess.check_output(["nvidia-smi", *arguments], text=True)


def query(fields):
    return [
        row.split(", ") for row in smi(f"--query-gpu={fields}", "--format=csv,noheader,nounits").splitlines()
    ]


def test_the_survey_and_the_module_read_what_nvidia_smi_says():
    surveyed, states = parse_smi(condense(smi("-q", "-x"))).gpus, gpu_modes.Smi().gpus()
    modes = query("mig.mode.current,mig.mode.pending")
    limits = query("power.limit,power.default_limit,power.min_limit,power.max_limit")
    devices = gpu_modes.mig_devices(smi("-L"))
    assert surveyed
    for gpu, state, mode, texts in zip(surveyed, states, modes, limits, strict=True):
        watts = [None if text.startswith("[") else float(text) for text in texts]
        assert [gpu.mig.current, gpu.mig.pending] == [SWITCH[word] for word in mode]
        assert [gpu.power.limit, gpu.power.default, gpu.power.lowest, gpu.power.highest] == watts, smi(
            "-q", "-d", "POWER"
        )
        assert len(devices[gpu.uuid]) == gpu.mig_devices == len(gpu_modes.profiles_in(state.current["mig"]))
        assert (state.current["mig"] and True, state.current["power_limit"]) == (gpu.mig.current, watts[0])
        assert state.power_range == (tuple(watts[2:]) if watts[2] else None)
    assert bool(mig.instances(Context({"timeout": 60}))) == any(gpu.mig_devices for gpu in surveyed)


def test_the_profiles_that_a_card_names_are_all_read_and_agree_with_the_table():
    said = mig.offers(Context({"timeout": 60}))
    print(said["profiles"], said["placements"])
    if " MIG " not in said["profiles"]:
        assert "No MIG-" in said["profiles"]
        pytest.skip("this driver names no profile while MIG is off")
    host = hosts.host(nvidia_smi=hosts.smi(xml=smi("-q", "-x")))
    named = [gpu_modes.offered_profiles(gpu.index, said["profiles"], said["placements"]) for gpu in host.gpus]
    assert sum(map(len, named)) == said["profiles"].count(" MIG ")
    for gpu, profiles in zip(host.gpus, named, strict=True):
        assert all(profiles[name] == profile for name, profile in offered(host, gpu).items())


def test_nvidia_smi_knows_every_flag_that_sets_a_mode():
    assert all(flag in smi("--help") for flag in gpu_modes.FLAGS.values())
