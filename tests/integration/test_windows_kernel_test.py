"""The C# program that accepts a Windows host, built as C# 5 and run against the stand-in for libcuda."""

import re
import shutil
import subprocess

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.cuda import windows

from tests.hosts import UUID
from tests.playbooks import ROOT
from tests.windows_hosts import Pc
from tests.windows_standin.fixtures import needs_pwsh
from tests.windows_standin.powershell import pwsh

pytestmark = [needs_pwsh, pytest.mark.skipif(not shutil.which("gcc"), reason="there is no gcc")]
REQUEST = windows.commands(Host(Pc().survey), [UUID], 60)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the program, and an nvcuda.dll that reads the driver's state from the working folder."""
    folder = tmp_path_factory.mktemp("kernel_test")
    for name, text in REQUEST["files"].items():
        (folder / name).write_text(text)
    source = (ROOT / "tests/lab/mirror/files/libcuda.c").read_text()
    source = re.sub(r'"/(?:proc|var|dev|sys)/(?:[^"]*/)?([^"/]*)"', r'"\1"', source)
    macros = [f'-D{name}="{name}"' for name in ("NOT_STARTING", "MISCOMPUTING", "HANGING")]
    command = ["gcc", "-shared", "-fPIC", *macros, "-o", folder / "libcuda.so.1", "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    (folder / "nvcuda.dll").symlink_to("libcuda.so.1")
    build = "Add-Type -Path KernelTest.cs -OutputAssembly KernelTest.dll -CompilerOptions '-langversion:5'"
    assert pwsh("-Command", build, cwd=folder).wait() == 0
    return folder


@pytest.mark.parametrize(
    ("driver", "mode", "expected"),
    [
        ("580.82", "Default 1", "passed a kernel ran"),
        ("580.82", "Exclusive_Process 1", "busy cuCtxCreate"),
        ("NOT_STARTING", "Default 0", r"failed cuInit returned CUDA_ERROR_UNKNOWN \(999\)"),
        ("MISCOMPUTING", "Default 0", "failed .* 1 of its 32768 results are wrong"),
    ],
)
def test_the_outcome_follows_the_driver(built, tmp_path, monkeypatch, driver, mode, expected):
    (tmp_path / "version").write_text(f"NVRM {driver}")
    (tmp_path / "cuda-devices").write_text(f"{UUID} {UUID} 0 {mode} 1\n")
    shutil.copy(built / "kernel.ptx", tmp_path)
    step = REQUEST["steps"][1]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", step["gpu"])
    run = f"Add-Type -Path {built}/KernelTest.dll; [KernelTest]::Main(-split '{step['arguments']}')"
    process = pwsh("-Command", run, cwd=tmp_path, stdout=subprocess.PIPE)
    output = process.communicate()[0].replace("\n", "\r\n")
    result = windows.results({UUID: {"rc": process.returncode, "output": output}}, [UUID], 60)[UUID]
    assert re.match(expected, f"{result['outcome']} {result['detail']}"), output


@pytest.mark.parametrize(
    ("runs", "detail"),
    [
        (
            {UUID: {"rc": None, "output": "calling: cuCtxSynchronize\r\n"}},
            "cuCtxSynchronize gave no answer in 60 s",
        ),
        (
            {UUID: {"rc": -1073741819, "output": "calling: cuInit\r\n"}},
            "exited with 3221225477: calling: cuInit",
        ),
        ({"build": {"rc": -1, "output": "No such file"}}, "could not build the test program: No such file"),
    ],
)
def test_a_hang_a_crash_and_a_failed_build_are_no_acceptance(runs, detail):
    result = windows.results(runs, [UUID], 60)[UUID]
    assert result["outcome"] == "failed" and detail in result["detail"]
