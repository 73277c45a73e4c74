import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.entry import entry_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof.validity import (
    basis_of,
    proof_is_due,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts import UUID, desired, host, job, not_ok, smi, system, toolkit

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
def test_a_gpu_in_use_is_skipped(edits, said):
    busy = host(nvidia_smi=smi(*edits, processes=[{"pid": 4242, "name": "", "user": "alice"}]))
    assert said in not_ok(desired(), busy)["proof.breakpoint"].found
    assert not proof_is_due(desired(), busy)


def test_no_gpu_is_a_failure_only_where_a_gpu_or_a_proof_is_asked_for():
    assert verdict(desired(), host(**NO_GPU)) == "conforms"
    assert not_ok(desired(verify_proof="required"), host(**NO_GPU))["proof.required"].status == "blocked"
    assert not_ok(desired(debuglab_profile="server"), host(**NO_GPU))["gpu.present"].status == "blocked"


@given(st.sets(st.sampled_from(["system", "pci", "nvidia_smi", "toolkits", "proofs"]), min_size=1))
def test_a_failed_probe_never_passes_for_proof(broken):
    surveyed = host(**{"proofs": proofs(), **{probe: {"error": "Permission denied"} for probe in broken}})
    findings = judge(desired(), surveyed).findings
    assert {finding.status for finding in findings} <= {"ok", "unknown"}
    assert (verdict(desired(), surveyed) == "proven") == (broken == {"pci"})


def test_the_controller_names_the_cause_from_the_output_on_record():
    stored = failed("unexpected") | {"output": "cudaErrorNoKernelImageForDevice"}
    findings = judge(desired(), host(proofs=proofs(breakpoint=stored))).findings
    (finding,) = [one for one in findings if one.id == "proof.breakpoint"]
    assert "built for another GPU architecture" in finding.found and "-arch=native" in finding.remedy


def test_a_record_without_output_keeps_the_cause_that_the_host_named():
    findings = judge(desired(), host(proofs=proofs(breakpoint=failed("wrong_architecture")))).findings
    (finding,) = [one for one in findings if one.id == "proof.breakpoint"]
    assert finding.found.endswith("failed at stop: Said.") and finding.remedy == "Do."
