"""What a waiver covers, and what it leaves."""

from dataclasses import replace

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.check import drift
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.waivers import Waivers
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge

from tests.fleets import audited, entry, problems, with_gpus
from tests.hosts import UUID, desired, host, job, not_ok, smi
from tests.linux_hosts import kernel, kernels, server, wanted

ECC = ("<dram_uncorrectable>0", "<dram_uncorrectable>1")
TERMS = {"reason": "By design", "until": "2999-01-01"}


def with_errors(*counts):
    """The probes of a host with a GPU for each count of memory errors."""
    head, *gpus = with_gpus(range(1, len(counts) + 1)).split("<gpu id")
    gpus = [gpu.replace(ECC[0], f"<dram_uncorrectable>{n}", 1) for gpu, n in zip(gpus, counts, strict=True)]
    return smi(xml="<gpu id".join([head, *gpus]))


def left_open(judged, id):
    return [
        f["found"] for f in judged["findings"] if f["id"] == id and f["status"] != "ok" and "waiver" not in f
    ]


def waivers_of(check, *scopes):
    return [{"check": check, **TERMS, **scope} for scope in scopes]


ONE = "1 since the driver was loaded"


@pytest.mark.parametrize(
    ("counts", "scopes", "left"),
    [
        ((1, 7), [{}], []),
        ((1, 7), [{"gpu": 0}], ["GPU 1: 7"]),
        ((1, 1, 1), [{"gpu": 1}], ["GPU 0, 2: 1"]),
        ((1, 1), [{"gpu": 0}, {"gpu": "1"}], []),
        ((1, 1), [{"gpu": f"{UUID[:-1]}2".lower()}], ["GPU 0: 1"]),
        ((1, 1), [{"gpu": "0000:01:00.0"}], ["GPU 1: 1"]),
        ((1, 1), [{"gpu": 5}], ["GPU 0, 1: 1"]),
        ((1, 11, 1), [{"found": ONE}], ["GPU 1: 11"]),
        ((1,), [{"found": f"GPU 0:  {ONE.upper()}"}], []),
        ((1, 1), [{"found": f"GPU 0: {ONE}"}], ["GPU 1: 1"]),
        ((7, 1), [{"gpu": 0, "found": ONE}], ["GPU 0: 7", "GPU 1: 1"]),
    ],
)
def test_a_waiver_covers_its_gpu_and_its_value_alone(counts, scopes, left):
    waivers = waivers_of("health.ecc_errors", *scopes)
    judged = entry(probes={"nvidia_smi": with_errors(*counts)}, debuglab_waivers=waivers)
    assert [found.split(" since")[0] for found in left_open(judged, "health.ecc_errors")] == left
    assert judged["verdict"] == ("blocked" if left else "conforms")


@pytest.mark.parametrize(("buses", "is_left"), [("1", False), ("2", True), ("12", True)])
def test_a_finding_that_names_a_gpu_by_its_address(buses, is_left):
    log = {"now": 100, "xids": [f"[ 50.0] NVRM: Xid (PCI:0000:0{n}:00): 79" for n in buses]}
    waivers = waivers_of("health.xid", {"gpu": 0})
    judged = entry(
        gpus=(1, 2), probes={"kernel_log": log}, debuglab_profile="server", debuglab_waivers=waivers
    )
    assert bool(left_open(judged, "health.xid")) == is_left


def test_the_table_names_a_waiver_that_covers_nothing_and_a_fault_on_one_more_gpu_is_new(tmp_path):
    waivers = waivers_of("health.ecc_errors", {"gpu": 0}, {"found": "9"})
    for day, counts in enumerate([(1, 0), (1, 1)], 1):
        judged = entry(day=day, probes={"nvidia_smi": with_errors(*counts)}, debuglab_waivers=waivers)
        report = audited(tmp_path, {"a": judged})
    assert [f["new"] for f in report["hosts"]["a"]["findings"] if f["id"] == "health.ecc_errors"] == [
        False,
        True,
    ]
    table = (tmp_path / "report.txt").read_text()
    assert "waived   health.ecc_errors (GPU 0) on a" in table
    assert 'unused   the waiver of health.ecc_errors ("9") on a' in table


@pytest.mark.parametrize(
    ("day", "verdict", "said"),
    [(10, "conforms", "waived   health.ecc"), (11, "blocked", "expired  the waiver")],
)
def test_a_waiver_shows_and_holds_through_its_last_day(tmp_path, day, verdict, said):
    waivers = [{"check": "health.ecc_errors", "reason": "A new card is on order", "until": "2026-12-10"}]
    report = audited(tmp_path, {"a": entry(ECC, day=day, debuglab_waivers=waivers)})
    assert report["hosts"]["a"]["verdict"] == verdict
    assert problems(report, "a")["health.ecc_errors"]["status"] == "blocked"
    table = (tmp_path / "report.txt").read_text()
    assert said in table and "A new card is on order" in table


def test_waived_drift_starts_no_repair():
    variables = {"cuda_toolkit_source": "packages", "cuda_toolkit_version": "12.9"}
    waivers = [{"check": "toolkit.installed", "reason": "After the exams", "until": "2999-01-01"}]
    assert "cuda_toolkit" in judge(desired(**variables), host(), ["cuda_toolkit"]).repairs
    assert not judge(desired(**variables, debuglab_waivers=waivers), host(), ["cuda_toolkit"]).repairs


@pytest.mark.parametrize(("gpus", "is_repaired"), [((0,), True), ((0, 1), False)])
def test_drift_is_repaired_while_one_gpu_of_it_is_not_waived(gpus, is_repaired):
    waivers = waivers_of("gpu.compute_mode", *({"gpu": gpu} for gpu in gpus))
    wanted = desired(
        gpu_mode_managed=True, gpu_mode_compute_mode="exclusive_process", debuglab_waivers=waivers
    )
    due = judge(wanted, host(nvidia_smi=with_errors(0, 0), pci=[]), ["gpu_mode"]).repairs.get("gpu_mode", ())
    assert any(finding.id == "gpu.compute_mode" for finding in due) == is_repaired


@pytest.mark.parametrize(
    ("waived", "faults", "is_covered"),
    [
        (["a; b; c; and 1 more"], "abc", True),
        (["a; b; c; and 1 more"], "bc", True),
        (["a; b; c; and 1 more"], "abce", False),
        (["a; b", "C"], "abc", True),
        (["In other words"], "abc", True),
    ],
)
def test_a_waiver_names_faults_whatever_words_the_finding_has_for_them(waived, faults, is_covered):
    finding = replace(drift("", list(faults), found="in other words"), id="firewall.rules")
    waivers = Waivers(waivers_of("firewall.rules", *({"found": found} for found in waived)), [])
    assert waivers.cover(finding) == is_covered


@pytest.mark.parametrize(
    ("check", "found", "edit"),
    [
        ("health.ecc_errors", "GPU 0: 1 since the driver was loaded", ECC),
        ("health.pcie_width", "x8 of x16", ("<current_link_width>16x", "<current_link_width>8x")),
        (
            "health.memory_repair",
            "a repair waits for a reset",
            ("<remapped_row_pending>No", "<remapped_row_pending>Yes"),
        ),
        (
            "gpu.debuggable",
            "its compute mode is Prohibited",
            ("<compute_mode>Default", "<compute_mode>Prohibited"),
        ),
    ],
)
def test_a_released_waiver_of_a_gpus_health_still_names_its_fault(check, found, edit):
    """If this fails, keep the fault's text, and give the new words as `found`."""
    waivers = Waivers(waivers_of(check, {"found": found}), [gpu.identity for gpu in host().gpus])
    finding = not_ok(desired(debuglab_profile="debug_host"), host(nvidia_smi=smi(edit)))[check]
    assert waivers.cover(replace(finding, found="GPU 0: reworded"))


def test_a_waived_driver_version_hides_no_missing_module_and_is_not_changed_for_it():
    surveyed = server(kernels=kernels({"6.8.0-60-generic": kernel(module_written=None)}))
    asked = {"nvidia_driver_version": "570"}
    assert "driver.next_kernel" not in not_ok(wanted(**asked), surveyed)
    waiving = wanted(**asked, debuglab_waivers=waivers_of("driver.version", {}))
    assert not_ok(waiving, surveyed)["driver.next_kernel"].status == "blocked"
    assert not judge(waiving, surveyed, ["nvidia_driver"]).repairs


def test_a_role_that_would_repair_waived_drift_too_waits_for_the_jobs():
    asked = {"gpu_mode_managed": True, "gpu_mode_compute_mode": "exclusive_process"}
    waiving = wanted(**asked, debuglab_waivers=waivers_of("gpu.compute_mode", {}))
    assert judge(waiving, server(nvidia_smi=smi(job())), ["gpu_mode"]).deferred == ["gpu_mode"]
