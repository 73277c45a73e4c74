"""The checks of driver, GPU, toolkit, tools and proof."""

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.compatibility import limits_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.conda.request import conda_plan
from ansible_collections.debuglab.cuda.plugins.plugin_utils.judge import judge
from ansible_collections.debuglab.cuda.plugins.plugin_utils.proving import basis_of, proof_is_due
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.tables import generations, load_table
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import UUID, desired, host, job, not_ok, smi, system, toolkit

PASCAL = ("233010DE", "1B8010DE")
KEPLER = ("233010DE", "102D10DE")
DISPLAY = ("<display_active>Disabled", "<display_active>Enabled")
DRIVER_535 = (("580.178.04", "535.54.03"), ("<cuda_version>13.0", "<cuda_version>12.2"))
NO_GPU = {"pci": [], "nvidia_smi": {"path": None}}
PASSED = {"outcome": "passed", "summary": "", "time": "2026-12-01T00:00:00+00:00"}


def verdict(wanted, surveyed):
    return entry_of(wanted, surveyed, judge(wanted, surveyed).findings)["verdict"]


def proofs(**results):
    results = dict.fromkeys(["breakpoint", "attach", "sanitizer", "counters"], PASSED) | results
    return [{"basis": basis_of(desired(), host()), "time": PASSED["time"], "gpus": {UUID: results}}]


def failed(cause):
    return {
        **PASSED,
        "outcome": "failed",
        "stage": "stop",
        "cause": cause,
        "summary": "Said.",
        "remedy": "Do.",
    }


def folder(release="12.9", without=(), **changes):
    requested = ["cuda-cuobjdump", "cuda-gdb", "cuda-nvcc", "cuda-sanitizer-api", "nsight-compute"]
    state = {"state": "complete", "cuda": release, "requested": requested}
    return {**toolkit(release, "/opt/cuda", without), **state, **changes}


def test_a_sound_host_conforms_until_it_is_proven():
    assert list(not_ok(desired(), host())) == ["proof.breakpoint"]
    assert (verdict(desired(), host()), proof_is_due(desired(), host())) == ("conforms", True)
    proven = host(proofs=proofs())
    assert (verdict(desired(), proven), proof_is_due(desired(), proven)) == ("proven", False)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"system": system(boot_id="boot-2")}, "the boot changed"),
        ({"nvidia_smi": smi(("580.178.04", "580.200.01"))}, "the driver changed"),
        ({"nvidia_smi": smi((UUID, UUID[:-1] + "2"))}, "the GPU changed"),
        ({"toolkits": [toolkit("12.9")]}, "the nvcc and"),
    ],
)
def test_a_proof_falls_with_what_it_stood_on(change, said):
    changed = host(proofs=proofs(), **change)
    assert said in not_ok(desired(), changed)["proof.breakpoint"].found
    assert (verdict(desired(), changed), proof_is_due(desired(), changed)) == ("conforms", True)


def test_a_failed_proof_blocks_and_is_tried_again():
    surveyed = host(proofs=proofs(breakpoint=failed("debugger_library")))
    finding = not_ok(desired(), surveyed)["proof.breakpoint"]
    assert (finding.status, finding.found, finding.remedy) == (
        "blocked",
        "GPU 0: failed at stop: Said.",
        "Do.",
    )
    assert proof_is_due(desired(), surveyed)


def test_a_permission_that_nobody_asked_us_to_loosen_is_no_failure():
    surveyed = host(proofs=proofs(counters=failed("counters_denied")))
    assert not_ok(desired(), surveyed)["proof.counters"].status == "unknown"
    assert (verdict(desired(), surveyed), proof_is_due(desired(), surveyed)) == ("proven", False)


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ([job()], "in use by python (pid 4242, alice)"),
        ([job("nvidia-cuda-mps-server")], "under MPS"),
        ([("<gpu_util>0", "<gpu_util>97"), ("<used>0 MiB", "<used>9000 MiB")], "outside this container"),
    ],
)
def test_a_gpu_in_use_is_passed_over(edits, said):
    busy = host(nvidia_smi=smi(*edits, owners={"4242": "alice"}))
    assert said in not_ok(desired(), busy)["proof.breakpoint"].found
    assert not proof_is_due(desired(), busy)


def test_no_gpu_is_a_failure_only_where_a_gpu_or_a_proof_is_asked_for():
    assert verdict(desired(), host(**NO_GPU)) == "conforms"
    assert not_ok(desired(verify_proof="required"), host(**NO_GPU))["proof.required"].status == "blocked"
    assert not_ok(desired(debuglab_profile="server"), host(**NO_GPU))["gpu.present"].status == "blocked"


@pytest.mark.parametrize(
    ("evidence", "id", "said"),
    [
        ({"path": None}, "driver.present", "1 on the PCI bus"),
        (smi(rc=None), "driver.responds", "hangs: no answer in 20 s"),
        (
            smi(rc=18, output="Failed to initialize NVML: Driver/library version mismatch"),
            "driver.responds",
            "Reboot",
        ),
        (smi(output="<nvidia_smi_log><gpu>"), "driver.responds", "not the whole output"),
    ],
)
def test_a_sick_driver_is_one_finding_and_the_rest_is_unknown(evidence, id, said):
    findings = not_ok(desired(), host(nvidia_smi=evidence))
    assert [finding.id for finding in findings.values() if finding.status != "unknown"] == [id]
    assert said in findings[id].found + findings[id].remedy


@pytest.mark.parametrize(
    ("edits", "status", "said"),
    [
        ([("<compute_mode>Default", "<compute_mode>Prohibited")], "blocked", "Prohibited"),
        ([("<current_mig>Disabled", "<current_mig>Enabled")], "blocked", "no instance"),
        ([KEPLER, DISPLAY], "blocked", "Kepler GPU that drives a display"),
        ([("<virtualization_mode>Pass-Through", "<virtualization_mode>VGPU")], "unknown", "vGPU"),
        ([("233010DE", "7FFF10DE")], "unknown", "not in the table"),
    ],
)
def test_gpus_that_cannot_be_debugged(edits, status, said):
    finding = not_ok(desired(), host(nvidia_smi=smi(*edits)))["gpu.debuggable"]
    assert finding.status == status and said in finding.found


@pytest.mark.parametrize(
    ("edits", "newest"),
    [((), "13.0"), ((PASCAL,), "12.9"), (DRIVER_535, "12.2"), ((KEPLER, *DRIVER_535), "11.8")],
)
def test_the_newest_toolkit_that_the_host_can_run(edits, newest):
    assert str(limits_of(desired(), host(nvidia_smi=smi(*edits))).fitting()[0]) == newest


@pytest.mark.parametrize(
    ("version", "edits", "found", "remedy"),
    [
        ("13.0", DRIVER_535, "runs CUDA up to 12.2", 'cuda_toolkit_version: "12.2", or move to driver 580'),
        ("13.0", [PASCAL], "Pascal GPU needs CUDA 8.0 to 12.9", 'cuda_toolkit_version: "12.9".'),
        ("11.4", [], "Hopper GPU needs CUDA 11.8 or newer", '"13.0"'),
        ("12.7", [], "no public CUDA 12.7", "12.8"),
        ("13", DRIVER_535, "CUDA 13", '"12.2"'),
    ],
)
def test_an_impossible_toolkit_is_refused_with_one_that_would_work(version, edits, found, remedy):
    wanted = desired(cuda_toolkit_source="conda", cuda_toolkit_version=version)
    surveyed = host(nvidia_smi=smi(*edits), conda_folder=folder(tools={}, state="absent", cuda=""))
    judgement = judge(wanted, surveyed, ["cuda_toolkit", "nsight"])
    finding = not_ok(wanted, surveyed)["toolkit.compatible"]
    assert judgement.refused and not judgement.repairs
    assert found in finding.found and remedy in finding.remedy


@pytest.mark.parametrize(
    ("release", "edits"), [("12.9", DRIVER_535), ("14.2", [("580.178", "700.1"), ("n>13.0", "n>14.2")])]
)
def test_what_the_tables_cannot_vouch_for_is_unknown_and_not_refused(release, edits):
    surveyed = host(nvidia_smi=smi(*edits), toolkits=[toolkit(release)])
    assert not_ok(desired(), surveyed)["toolkit.compatible"].status == "unknown"


def test_an_existing_toolkit_that_lacks_a_tool_needs_a_person():
    finding = not_ok(desired(), host(toolkits=[toolkit(without=["cuda-gdb"])]))["nsight.tools"]
    assert (finding.status, finding.found) == ("blocked", "no cuda-gdb")


@pytest.mark.parametrize(
    ("damaged", "id"),
    [
        (folder(without=["cuda-gdb"], missing=["bin/cuda-gdb"], missing_count=1), "nsight.tools"),
        (folder(without=["nvcc"], missing=["bin/nvcc"], missing_count=1), "toolkit.installed"),
        (folder(missing=["nvvm/bin/cicc"], missing_count=1), "toolkit.folder"),
        (folder(state="unfinished"), "toolkit.folder"),
    ],
)
def test_one_fault_in_the_folder_is_one_drift(damaged, id):
    findings = not_ok(desired(cuda_toolkit_source="conda"), host(conda_folder=damaged))
    assert [finding.id for finding in findings.values() if finding.status == "drift"] == [id]


@pytest.mark.parametrize("unusable", [folder(state="foreign", tools={}), folder(path="/home/a b/cuda")])
def test_a_folder_that_is_not_ours_to_fill_is_refused(unusable):
    assert judge(desired(cuda_toolkit_source="conda"), host(conda_folder=unusable), ["cuda_toolkit"]).refused


def test_a_folder_keeps_its_release_and_tools_match_an_existing_toolkit():
    surveyed = host(conda_folder=folder("12.4"), toolkits=[toolkit("12.9")])
    assert conda_plan(desired(cuda_toolkit_source="conda"), surveyed, "nsight")["releases"][:2] == [
        "12.4",
        "13.0",
    ]
    beside = conda_plan(desired(nsight_source="conda", nsight_tools=["cuda-gdb"]), surveyed, "nsight")
    assert (beside["releases"], beside["packages"]) == (["12.9"], ["cuda-cuobjdump", "cuda-gdb"])


@given(st.sets(st.sampled_from(["system", "pci", "nvidia_smi", "toolkits", "proofs"]), min_size=1))
def test_a_failed_probe_never_passes_for_proof(broken):
    surveyed = host(**{"proofs": proofs(), **{probe: {"error": "Permission denied"} for probe in broken}})
    findings = judge(desired(), surveyed).findings
    assert {finding.status for finding in findings} <= {"ok", "unknown"}
    assert (verdict(desired(), surveyed) == "proven") == (broken == {"pci"})


def test_every_table_row_has_a_source_and_no_pci_id_has_two_generations():
    for name in ("toolkits", "generations"):
        table = load_table(name)
        for row in table[name]:
            sources = [row["source"]] if isinstance(row["source"], str) else row["source"]
            assert sources and set(sources) <= set(table["sources"])
    ids = [id for generation in generations() for ids in generation.pci_ids for id in ids]
    assert len(ids) == len(set(ids))
