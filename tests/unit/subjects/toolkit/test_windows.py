import json

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.versions import components_of

from tests.windows_hosts import ALONE, UNPINNED, Pc, installers
from tests.windows_standin.machine import ENVIRONMENT


def test_the_toolkit_is_installed_by_component_from_nvidia_with_a_known_checksum():
    (step,) = Pc.bare().plan("cuda_toolkit")["installs"]
    assert step["source"].endswith("/12.9.1/local_installers/cuda_12.9.1_576.57_windows.exe")
    assert (step["fetch"], step["sha256"][:8]) == ("cache", "f0ca7cc7")
    assert step["installer"]["arguments"].startswith("-s -n nvcc_12.9 cudart_12.9 ")
    assert "Driver" not in step["installer"]["arguments"] and "nsight" not in step["installer"]["arguments"]


def test_cuda_13_names_crt_and_nvvm():
    (installer,) = installers(Pc.bare(), "cuda_toolkit", **UNPINNED, **ALONE)
    assert {"crt_13.0", "nvvm_13.0"} <= set(installer["arguments"].split())


@pytest.mark.parametrize(
    ("release", "has", "lacks"),
    [
        ("12.4", "nvfatbin", "cccl"),
        ("13.2", "tileiras", "cccl"),
        ("13.3", "ctadvisor", "cccl"),
        ("13.5", "cccl", "thrust"),
    ],
)
def test_components_come_and_go(release, has, lacks):
    assert components_of(Version.parse(release)).keys() & {has, lacks} == {has}


CUDA = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA"


def with_environment(**values):
    pc = Pc()
    for name, data in values.items():
        pc.survey["settings"]["registry"][rf"{ENVIRONMENT[5:]}\{name}"] = data and {
            "kind": "ExpandString",
            "data": data,
        }
    return pc


@pytest.mark.parametrize(
    ("cuda_path", "path", "writes"),
    [
        (rf"{CUDA}\v12.9", rf"%SystemRoot%;{CUDA.lower()}\v12.9\bin\;{CUDA}\v12.1\bin", {}),
        (rf"{CUDA}\V12.9" + "\\", r"%CUDA_PATH%\bin", {}),
        (rf"{CUDA}\v12.1", rf"{CUDA}\v12.9\bin", {"CUDA_PATH": rf"{CUDA}\v12.9"}),
        (None, "%SystemRoot%", {"CUDA_PATH": rf"{CUDA}\v12.9", "Path": rf"%SystemRoot%;{CUDA}\v12.9\bin"}),
        (
            rf"{CUDA}\v12.9",
            rf"a;{CUDA}\v12.1\bin;{CUDA}\v12.9\bin",
            {"Path": rf"a;{CUDA}\v12.9\bin;{CUDA}\v12.1\bin"},
        ),
    ],
)
def test_the_wanted_toolkit_is_the_default(cuda_path, path, writes):
    pc = with_environment(CUDA_PATH=cuda_path, Path=path)
    assert [finding.status for finding in pc.findings("toolkit.default")] == ["drift" if writes else "ok"]
    assert {
        value["name"]: value["data"] for value in pc.plan("cuda_toolkit")["settings"]["registry"]
    } == writes


def test_the_integration_goes_with_whichever_entry_the_toolkit_has():
    pc = Pc(("_CUDAToolkit_", "_CUDADevelopment_"))
    assert any(
        path.endswith("CUDA 12.9.props")
        for path in pc.plan("cuda_toolkit", cuda_toolkit_state="absent")["remove"]
    )


@pytest.mark.parametrize(
    ("path", "corrected"),
    [
        (r"a;{C}\v13.0\bin", r"a;{C}\v13.0\bin;{C}\v13.0\bin\x64"),
        (
            r"{C}\v13.4\bin\x64;{C}\v13.4\bin;a;{C}\v13.0\bin\x64;{C}\v13.0\bin",
            r"{C}\v13.0\bin\x64;{C}\v13.4\bin\x64;{C}\v13.0\bin;{C}\v13.4\bin;a",
        ),
        (r"%CUDA_PATH%\bin\x64\;%CUDA_PATH%\bin;{C}\v13.4\bin\x64", None),
    ],
)
def test_cuda_13_has_its_dlls_in_a_second_folder_on_path(path, corrected):
    pc = with_environment(CUDA_PATH=rf"{CUDA}\v13.0", Path=path.format(C=CUDA))
    pc = Pc(**json.loads(json.dumps(pc.survey).replace("12.9", "13.0")))
    variables = {"cuda_toolkit_version": "13.0"}
    writes = pc.plan("cuda_toolkit", **variables)["settings"]["registry"]
    assert [write["data"] for write in writes] == ([corrected.format(C=CUDA)] if corrected else [])
    assert pc.findings("toolkit.default", **variables)[0].status == ("drift" if corrected else "ok")
    if corrected:
        pc.survey["settings"]["registry"][rf"{writes[0]['path'][6:]}\Path"]["data"] = writes[0]["data"]
        (removal,) = pc.plan("cuda_toolkit", cuda_toolkit_state="absent")["settings"]["registry"]
        assert "v13.0" not in removal["data"]


def test_a_pc_without_a_gpu_is_not_sent_to_a_profile_that_windows_refuses():
    assert "local" not in Pc(pci=[], nvidia_smi={"path": None}).problems()["gpu.present"].remedy
