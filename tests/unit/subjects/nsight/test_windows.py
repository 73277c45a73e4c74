import base64
import json
import re
from xml.etree import ElementTree

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import condensed

from tests.windows_hosts import Pc, installers

ALL_WDDM = ("_dm>TCC<", "_dm>WDDM<"), ("Exclusive_Process", "Default")
NO_MODES = {"gpu_mode_managed": False}


@pytest.mark.parametrize(
    ("edits", "status", "found"),
    [
        ((), "ok", "Ampere in TCC, with the Next-Gen debugger"),
        (
            (("24B010DE", "13F010DE"),),
            "ok",
            "Maxwell in TCC, with the Legacy debugger, which stops in device code only",
        ),
        ((("24B010DE", "1BB110DE"), ("2025.2", "2019.4")), "ok", "Pascal in TCC, with the Legacy debugger"),
        ((("24B010DE", "1BB110DE"), ("2025.2", "2025.3")), "blocked", "none of its debuggers takes Pascal"),
        ((("_dm>TCC", "_dm>MCDM"), ("2025.2", "2024.1")), "blocked", "it is in MCDM"),
    ],
)
def test_which_debugger_takes_a_gpu(edits, status, found):
    finding = Pc(*edits).findings("nsight.debugger")[-1]
    assert finding.status == status and f"GPU 1: {found}" in finding.found


MAXWELL = ("24B010DE", "13F010DE"), ("221610DE", "13C010DE")


def test_remote_desktop_blocks_only_a_debugging_user_with_the_legacy_debugger_on_wddm():
    finding = Pc(*ALL_WDDM, *MAXWELL).log_on(console=False).problems(**NO_MODES)["nsight.remote_desktop"]
    assert finding.status == "blocked" and "tscon 2 /dest:console" in finding.remedy
    assert Pc(*ALL_WDDM, *MAXWELL).log_on().problems(**NO_MODES) == {}
    for pc in (Pc(*MAXWELL), Pc(*ALL_WDDM)):
        (finding,) = pc.log_on(console=False).findings("nsight.remote_desktop")
        assert finding.status == "ok" and "prefer the console or a TCC GPU" in finding.found
    stranger = Pc(*ALL_WDDM, *MAXWELL).log_on(console=False)
    stranger.survey["sessions"][0]["sid"] = "S-1-5-21-1-2-3-500"
    assert stranger.findings("nsight.remote_desktop") == []


def test_a_target_is_not_proven_remote_without_a_gpu_of_the_legacy_debugger():
    assert [finding.status for finding in Pc().findings("proof.remote")] == ["unknown"]
    assert (
        Pc(*MAXWELL).findings("proof.remote")
        == Pc().findings("proof.remote", debug_firewall_clients=[])
        == []
    )


def test_vse_is_installed_alone_and_last_and_is_given_less_time():
    tools, vse = installers(Pc.bare(), "nsight")
    assert "nsight_vse" not in tools["arguments"] and vse["arguments"].startswith(
        "-s -n nsight_vse_12.9 -log"
    )
    assert (tools["timeout"], vse["timeout"]) == (3600, 1200)
    assert (tools["delete_package"], vse["delete_package"]) == ("if_refused", "afterwards")


def test_a_hyphen_in_the_name_matters_to_an_old_nsight_alone():
    assert Pc(('"LABPC1"', '"LAB-PC1"')).findings("nsight.computer_name") == []
    assert (
        Pc(('"LABPC1"', '"LAB-PC1"'), ("2025.2", "3.1")).findings("nsight.computer_name")[0].status
        == "blocked"
    )


@pytest.mark.parametrize(
    ("driver", "mode", "status"),
    [("576.80", None, "blocked"), ("576.80", 1, "ok"), ("576.57", 2, "ok"), ("581.36", 2, "ok")],
)
def test_the_rtx_50_freeze(driver, mode, status):
    value = json.dumps(mode and {"kind": "DWord", "data": mode})
    pc = Pc(
        ("RTX 3080", "RTX 5080"),
        ("22631", "26100"),
        ("576.57", driver),
        ('HwSchMode": null', f'HwSchMode": {value}'),
    )
    assert pc.findings("nsight.scheduling")[0].status == status


def test_the_sample_project_is_for_these_gpus_and_this_toolkit():
    __, project = Pc(projects=[]).plan("nsight")["files"]
    root = ElementTree.fromstring(project["content"])
    assert root.findtext(".//{*}CodeGeneration") == "compute_86,sm_86"
    assert (root.findtext(".//{*}PlatformToolset"), root.findtext(".//{*}GPUDebugInfo")) == ("v143", "true")
    assert r"$(VCTargetsPath)\BuildCustomizations\CUDA 12.9.targets" in [
        e.get("Project") for e in root.iter()
    ]


@pytest.mark.parametrize("own", [None, r"x64\Release", r"x64\Debug\mine.obj", r"x64\Debug\x64"])
def test_absent_removes_the_build_folder_unless_a_user_has_files_in_it(own):
    sample = r"C:\Users\Public\Documents\debuglab\cuda-12.9"
    names = filter(None, ("x64", r"x64\Debug", r"x64\Debug\breakpoint.exe", own))
    pc = Pc(projects=[rf"{sample}\{name}" for name in names])
    folders = [] if own else [rf"{sample}\x64"]
    removed = pc.plan("nsight", nsight_state="absent")["remove"]
    assert removed == [rf"{sample}\x64\Debug\breakpoint.exe", *folders]


def test_a_visual_studio_that_came_after_nsight_is_named():
    pc = Pc()
    pc.survey["visual_studio"][0]["installed_on"] = "21000101"
    assert pc.problems().keys() == {"nsight.installed_last"}


def test_a_pc_without_a_gpu_is_told_nothing_about_cuda_gdb_or_its_gpus():
    pc = Pc(pci=[], nvidia_smi={"path": None})
    assert "cuda-gdb" not in pc.findings("proof.kernel")[0].expected and pc.findings("proof.remote") == []


@pytest.mark.parametrize(
    ("edit", "is_kept"), [(("", ""), False), (("42,", "43,"), True), (("Console", "Windows"), True)]
)
def test_absent_keeps_a_sample_that_somebody_has_edited(edit, is_kept):
    written = Pc(projects=[]).plan("nsight")["files"]
    texts = {
        file["path"]: base64.b64encode(file["content"].replace(*edit).encode()).decode() for file in written
    }
    pc = Pc(**condensed({"sample_texts": texts}))
    assert pc.plan("nsight", nsight_state="absent")["remove"] == ([] if is_kept else list(texts))
    assert not set(texts.values()) & set(re.findall(r"[\w+/=]+", json.dumps(pc.survey)))
