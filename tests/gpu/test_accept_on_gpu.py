"""The acceptance test, and the survey's view of monitors and jobs, on a real GPU. Nothing is set."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.cuda.acceptance import accept
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.activity import gpu_jobs, idle_holders

from tests.hosts import desired
from tests.playbooks import call_module

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
NVML = "assert ctypes.CDLL('libnvidia-ml.so.1').nvmlInit_v2() == 0"
CONTEXT = (
    "cuda = ctypes.CDLL('libcuda.so.1'); cuda.cuInit(0); "
    "assert cuda.cuCtxCreate_v2(ctypes.byref(ctypes.c_void_p()), 0, 0) == 0"
)


@pytest.fixture(scope="module")
def devices():
    """Each GPU, or its instances if it has any."""
    gpus = re.split(r"(?m)^(?=GPU )", subprocess.check_output(["nvidia-smi", "-L"], text=True))[1:]
    found = [re.findall(r"UUID: ([\w-]+)", gpu) for gpu in gpus]
    assert found
    return [uuid for gpu, *instances in found for uuid in instances or [gpu]]


@contextlib.contextmanager
def client(statement):
    """A process that runs this statement, and then each line of its input."""
    script = f"import ctypes; {statement}\nwhile True: print('ready', flush=True); exec(input())"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        try:
            yield process
        finally:
            process.kill()


def outcomes(result):
    print(result)
    return {uuid: device["outcome"] for uuid, device in result["devices"].items()}


def test_it_passes_on_each_gpu_as_an_ordinary_user(devices, tmp_path):
    result = call_module("accept", tmp_path, {"devices": devices})
    assert outcomes(result) == dict.fromkeys(devices, "passed")
    assert result["user"] != "root" and not result["changed"]


def test_it_leaves_no_cache(devices, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert outcomes({"devices": accept(devices, None, 60)}) == dict.fromkeys(devices, "passed")
    assert not list(tmp_path.iterdir())


def test_it_passes_beside_a_monitor_which_is_no_job(devices, tmp_path):
    with client(NVML):
        result = call_module("accept", tmp_path, {"devices": devices})
        host = Host(call_module("survey", tmp_path)["survey"])
    assert outcomes(result) == dict.fromkeys(devices, "passed")
    assert host.gpus and not gpu_jobs(desired(), host)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root sees who holds the GPUs")
def test_a_monitor_that_makes_a_context_is_a_job_also_without_nvidia_smi(tmp_path):
    failing = tmp_path / "nvidia-smi"
    failing.write_text("#!/bin/sh\nexit 18\n")
    failing.chmod(0o755)

    def surveyed(**env):
        return Host(call_module("survey", tmp_path, env=env)["survey"])

    path = f"{tmp_path}:{os.environ['PATH']}"
    with client(NVML) as monitor:
        wanted = replace(desired(), idle_holders=idle_holders(surveyed()))
        before = surveyed(PATH=path)
        print(CONTEXT, file=monitor.stdin, flush=True)
        assert monitor.stdout.readline() == "ready\n"
        after = surveyed(PATH=path)
    assert f"pid {monitor.pid}," in "".join(gpu_jobs(desired(), before))
    assert not gpu_jobs(wanted, before)
    assert f"pid {monitor.pid}," in "".join(gpu_jobs(wanted, after))


def test_it_fails_with_the_toolkits_stub(devices, tmp_path):
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("needs a toolkit")
    # pytest's own folders are closed to the ordinary user.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "libcuda.so.1").symlink_to(stub)
        result = call_module("accept", tmp_path, {"devices": devices}, env={"LD_LIBRARY_PATH": folder})
    assert outcomes(result) == dict.fromkeys(devices, "failed")
    assert all("CUDA_ERROR_STUB_LIBRARY" in each["detail"] for each in result["devices"].values())


def test_a_device_that_is_not_there_fails_alone(devices, tmp_path):
    absent = "GPU-00000000-0000-0000-0000-000000000001"
    result = call_module("accept", tmp_path, {"devices": [absent, *devices]})
    assert outcomes(result) == {absent: "failed", **dict.fromkeys(devices, "passed")}
