"""A host against its peers and its past."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.closing import write_reports
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import Run, load_survey, save_survey

from debuglab.cli import main
from tests.fleets import audited, entry, problems, settings_of
from tests.hosts import H100, desired, host, smi, toolkit

OLD_DRIVER = ("580.178.04", "580.65.06")
VBIOS = (H100.split("<vbios_version>")[1].split("<")[0], "96.00.00.00.01")
ECC = ("<dram_uncorrectable>0", "<dram_uncorrectable>1")


def fleet(size, **settings):
    return {f"gpu{number}": entry(**settings) for number in range(size)}


@pytest.mark.parametrize(
    ("odd", "id", "found"),
    [
        (entry(OLD_DRIVER, gpus=(1, 2)), "fleet.driver", "driver 580.65.06"),
        (entry(VBIOS, gpus=(1, 2)), "fleet.vbios", "96.00.00.00.01"),
        (entry(gpus=(1, 2), probes={"toolkits": [toolkit("12.9")]}), "fleet.toolkit", "toolkit 12.9.88"),
        (entry(), "fleet.gpu_count", "count 1"),
    ],
)
def test_the_odd_one_out_needs_no_configuration(tmp_path, odd, id, found):
    report = audited(tmp_path, {**fleet(39, gpus=(1, 2)), "odd": odd})
    assert list(problems(report, "odd")) == [id] and not problems(report, "gpu0")
    finding = problems(report, "odd")[id]
    assert found in finding["found"] and "like 39 of the 40 in servers" in finding["expected"]


@pytest.mark.parametrize(
    "others",
    [
        {"odd": entry(OLD_DRIVER, groups=("lab",))},
        {"odd": entry(OLD_DRIVER, nvidia_driver_version="580.65.06")},
        {name: entry(OLD_DRIVER) for name in ("odd", "b", "c", "d", "e")},
    ],
    ids=["of another group", "meant to differ", "no clear majority"],
)
def test_what_is_not_odd(tmp_path, others):
    assert not problems(audited(tmp_path, {**fleet(6), **others}), "odd")


def test_a_host_is_compared_within_its_smallest_group(tmp_path):
    canaries = {f"canary{n}": entry(OLD_DRIVER, groups=("servers", "canaries")) for n in range(4)}
    report = audited(tmp_path, {**fleet(20), **canaries})
    assert not any(problems(report, name) for name in report["hosts"])


def test_new_then_old_then_fixed_across_a_night_down_and_a_limited_run(tmp_path):
    audited(tmp_path, {"a": entry(day=1)})
    assert problems(audited(tmp_path, {"a": entry(ECC, day=2)}), "a")["health.ecc_errors"]["new"]
    down = audited(tmp_path, {"a": None})["hosts"]["a"]
    assert (down["verdict"], down["mended"]) == ("unreachable", [])
    audited(tmp_path, {"b": entry(day=4)}, left_out=["a"])
    back = audited(tmp_path, {"a": entry(ECC, day=5)})
    finding = problems(back, "a")["health.ecc_errors"]
    assert (finding["new"], finding["since"][:10]) == (False, "2026-12-02")
    assert [mended["id"] for mended in back["hosts"]["a"]["mended"]] == ["host.reachable"]
    last = audited(tmp_path, {"a": entry(OLD_DRIVER, day=6)})["hosts"]["a"]
    assert [mended["id"] for mended in last["mended"]] == ["health.ecc_errors"]
    assert last["changes"] == ["driver 580.178.04 -> 580.65.06"]


def test_a_gpu_stays_gone_until_it_is_replaced_or_the_inventory_accepts_it(tmp_path):
    audited(tmp_path, {"a": entry(gpus=(1, 2, 3)), "b": entry(gpus=(1, 2))})
    for __ in range(2):
        report = audited(tmp_path, {"a": entry(gpus=(1, 3)), "b": entry()})
        assert problems(report, "a")["gpu.gone"]["found"].endswith("at 00000000:02:00.0 is gone")
    report = audited(tmp_path, {"a": entry(gpus=(1, 3, 4)), "b": entry(verify_gpu_count=1)})
    assert not problems(report, "a") and not problems(report, "b")


def test_a_host_with_another_toolkit_than_the_wanted_one_is_shown_with_what_it_has():
    assert entry(cuda_toolkit_version="12.9")["toolkit"] == "13.0.88"


def test_only_so_many_runs_are_kept_and_a_damaged_one_is_skipped(tmp_path):
    for day in (1, 2, 3):
        audited(tmp_path, {"a": entry(ECC, day=day)}, keep=2)
    runs = sorted(tmp_path.glob("runs/*"))
    assert len(runs) == 2
    for file in (runs[-1] / "report.json", tmp_path / "history.json"):
        file.write_text('{"format": 1, "hos')
    assert (
        problems(audited(tmp_path, {"a": entry(ECC, day=4)}), "a")["health.ecc_errors"]["since"][:10]
        == "2026-12-01"
    )


def fleet_report(reports):
    return json.loads((reports / "report.json").read_text())


def test_a_limited_run_keeps_the_others_with_their_age_after_the_runs_roll_over(tmp_path):
    audited(tmp_path, {"a": entry(gpus=(1, 2)), "b": entry()}, keep=1)
    audited(tmp_path, {"a": entry(day=2), "b": entry(day=2)}, keep=1)
    for day in (3, 4, 5):
        assert list(audited(tmp_path, {"b": entry(day=day)}, keep=1, left_out=["a"])["hosts"]) == ["b"]
    a, b = fleet_report(tmp_path)["hosts"].values()
    assert (a["time"][:10], a["from_earlier_run"], "from_earlier_run" in b) == ("2026-12-02", True, False)
    metrics = (tmp_path / "debuglab.prom").read_text()
    assert 'debuglab_finding{host="a",check="gpu.gone",status="blocked",waived="false"} 1' in metrics
    assert 'debuglab_host_timestamp_seconds{host="a"} 1796169600' in metrics
    assert "For 1 of these hosts, the state is from an earlier run." in (tmp_path / "report.txt").read_text()
    gone = problems(audited(tmp_path, {"a": entry(day=6)}, keep=1), "a")["gpu.gone"]
    assert (gone["since"][:10], gone["new"]) == ("2026-12-02", False)


@pytest.mark.parametrize("down", [None, entry(probes={"pci": {"error": "x"}}) | {"gpus": None}])
def test_a_gpu_is_still_gone_after_its_host_was_down_for_longer_than_runs_are_kept(tmp_path, down):
    audited(tmp_path, {"a": entry(gpus=(1, 2))}, keep=1)
    audited(tmp_path, {"a": entry(day=2)}, keep=1)
    for __ in range(3):
        audited(tmp_path, {"a": down}, keep=1)
    assert problems(audited(tmp_path, {"a": entry(day=6)}), "a")["gpu.gone"]["since"][:10] == "2026-12-02"


def test_a_limited_run_still_compares_its_host_with_the_fleet(tmp_path):
    audited(tmp_path, {**fleet(5), "odd": entry(OLD_DRIVER)})
    assert "fleet.driver" in problems(audited(tmp_path, {"odd": entry(OLD_DRIVER)}, left_out=fleet(5)), "odd")


def test_a_host_is_forgotten_when_it_leaves_its_inventory_and_not_when_another_is_audited(tmp_path):
    audited(tmp_path, {name: entry(gpus=(1, 2)) for name in "ab"})
    audited(tmp_path, {"a": entry(gpus=(1, 2))})
    assert list(fleet_report(tmp_path)["hosts"]) == ["a"]
    audited(tmp_path, {"c": entry()}, keep=1, inventory=" -i other")
    assert list(fleet_report(tmp_path)["hosts"]) == ["c"]
    report = audited(tmp_path, {name: entry() for name in "ab"})
    assert "gpu.gone" in problems(report, "a") and not problems(report, "b")


def mended(report, name="a"):
    return [finding["id"] for finding in report["hosts"][name]["mended"]]


def now(surveyed):
    return {**surveyed, "time": datetime.now(UTC).isoformat(timespec="seconds")}


def test_a_finding_is_not_fixed_by_asking_for_something_else(tmp_path):
    audited(tmp_path, {"a": entry(day=1, verify_gpu_count=2)})
    assert mended(audited(tmp_path, {"a": entry(day=2, verify_gpu_count=1)})) == []
    finding = problems(audited(tmp_path, {"a": entry(day=3, verify_gpu_count=2)}), "a")["gpu.count"]
    assert (finding["new"], finding["since"][:10]) == (False, "2026-12-01")
    fitted = entry(day=4, gpus=(1, 2), verify_gpu_count=2, debuglab_reboot="never")
    assert mended(audited(tmp_path, {"a": fitted})) == ["gpu.count"]


def test_a_fault_in_a_variable_is_not_fixed_by_leaving_the_variable_out():
    assert entry(debuglab_nvidia_mirror="ftp://example.org")["asked"] != entry()["asked"]
    assert entry(debuglab_wait=5, verify_command_timeout=3)["asked"] == entry()["asked"]


def test_a_provision_after_an_edit_of_the_inventory_still_says_what_it_fixed(tmp_path):
    audited(tmp_path, {"a": entry(ECC, day=1, verify_gpu_count=2)})
    report = audited(tmp_path, {"a": entry(day=2, verify_gpu_count=1)}, purpose="provision")
    assert mended(report) == ["health.ecc_errors"]


@pytest.mark.parametrize("settings", [{"purpose": "check"}, {"overrides": ["verify_gpu_count"]}])
def test_an_experiment_fixes_nothing_and_leaves_the_history_and_the_metrics(tmp_path, settings):
    audited(tmp_path, {"a": now(entry(ECC))})
    kept = [tmp_path / name for name in ("history.json", "debuglab.prom")]
    before = [file.read_bytes() for file in kept]
    assert mended(audited(tmp_path, {"a": now(entry())}, **settings)) == []
    assert [file.read_bytes() for file in kept] == before and fleet_report(tmp_path)["what_if"]
    assert mended(audited(tmp_path, {"a": now(entry())})) == ["health.ecc_errors"]


def test_a_site_that_always_gives_its_variables_with_e_has_a_history(tmp_path):
    audited(tmp_path, {"a": entry(day=1) | {"time": "2020-01-01T00:00:00+00:00"}})
    for surveyed in (entry(ECC), entry()):
        report = audited(tmp_path, {"a": now(surveyed)}, overrides=["debuglab_profile"])
    assert mended(report) == ["health.ecc_errors"] and "what_if" not in report


def test_a_slow_run_replaces_no_newer_state_or_survey(tmp_path):
    slow, older, newer = Run.open(tmp_path, ["a"]), host(), host(nvidia_smi=smi(ECC))
    older.time -= timedelta(minutes=5)
    slow.save_entry("a", entry(day=1))
    time.sleep(0.02)  # a file's time has coarse steps
    audited(tmp_path, {"a": entry(ECC, day=2)})
    for surveyed in (newer, older):
        save_survey(tmp_path, "a", desired(), surveyed)
    assert (
        mended(write_reports(slow, settings_of(purpose="provision"), ["a"], lambda name: None, final=True))
        == []
    )
    assert "health.ecc_errors" in problems(fleet_report(tmp_path), "a")
    assert load_survey(tmp_path, "a")[1].time == newer.time
    assert not problems(audited(tmp_path, {"a": entry(ECC, day=3)}), "a")["health.ecc_errors"]["new"]


@pytest.mark.parametrize(
    ("ours", "theirs", "is_one_host"),
    [
        ({"address": "192.0.2.1"}, {"address": "192.0.2.2"}, False),
        ({}, {}, False),
        ({"address": "gpu1", "machine": "a"}, {"address": "gpu1", "machine": "b"}, False),
        ({"address": "gpu1", "machine": "a"}, {"address": "gpu1", "machine": "a"}, True),
    ],
)
def test_two_inventories_with_one_name_share_a_history_only_if_it_is_one_host(
    tmp_path, ours, theirs, is_one_host
):
    audited(tmp_path, {"gpu1": entry(gpus=(1, 2)) | ours})
    other = audited(tmp_path, {"gpu1": entry(day=2) | theirs}, inventory="other")
    assert ("gpu.gone" in problems(other, "gpu1")) == is_one_host
    assert "gpu.gone" in problems(audited(tmp_path, {"gpu1": entry(day=3) | ours}), "gpu1")


def test_the_doctor_says_how_old_its_survey_is(tmp_path, capsys):
    surveyed = host()
    surveyed.time -= timedelta(days=3, hours=1)
    save_survey(tmp_path, "pc3", desired(), surveyed)
    main(["doctor", "--target", "pc3", "--reports", str(tmp_path)])
    assert "as surveyed 3 days ago" in capsys.readouterr().out
    main(["doctor", "--target", "pc3", "--reports", str(tmp_path), "--json"])
    assert json.loads(capsys.readouterr().out)["surveyed_at"] == surveyed.time.isoformat()
