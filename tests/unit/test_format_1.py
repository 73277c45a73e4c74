"""What release 0.1.0 stored opens whole. Its code wrote the fixtures, and they are never made anew."""

import json
import shutil

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.finding import OPEN
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.lock import follow, read_lock
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.files import load_report
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import ROLES, judge, plan_for

from debuglab.cli import main
from tests.fleets import audited, entry, problems
from tests.hosts import FIXTURES, desired

OLD = FIXTURES / "format-1"
SURVEYS = {"localhost": OLD, "original": OLD / "debug_host", "pc": OLD / "windows"}


def holds(new, old):
    """Whether every key and value of `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old or old is None


def variables_in(*files):
    return {name: value for file in files for name, value in yaml.safe_load(file.read_text()).items()}


def resolved(variables):
    return resolve(variables, variables.get, False)


def faults(wanted, host):
    return [finding for finding in judge(wanted, host).findings if finding.status in OPEN]


@pytest.mark.parametrize("path", sorted(OLD.rglob("report.json")), ids=lambda path: path.parent.name)
def test_a_report_loses_nothing(path):
    assert holds(load_report(path), json.loads(path.read_text()))


def test_a_report_renders_with_every_metric_that_it_had(tmp_path):
    assert main(["report", str(OLD / "fleet"), "--out", str(tmp_path)]) == 1
    old, new = ((folder / "debuglab.prom").read_text().splitlines() for folder in (OLD / "fleet", tmp_path))
    assert {line for line in old if not line.startswith("# HELP")} <= set(new)


def test_the_h100_is_still_proven(tmp_path, capsys):
    for options in ([], ["--judge"]):
        assert main(["report", str(OLD), *options, "--out", str(tmp_path)]) == 0
        assert "H100 80GB HBM3  580.178.04  13.0.88  proven" in capsys.readouterr().out


def test_a_report_folder_goes_on_with_its_history(tmp_path):
    shutil.copytree(OLD / "fleet", tmp_path, dirs_exist_ok=True)
    gone = problems(audited(tmp_path, {"a": entry(day=9)}), "a")["gpu.gone"]
    assert (gone["since"][:10], gone["new"]) == ("2026-12-02", False)


@pytest.mark.parametrize("name", SURVEYS)
def test_a_host_that_it_provisioned_has_no_fault(name):
    assert faults(*load_survey(SURVEYS[name], name)) == []


@pytest.mark.parametrize(("name", "group"), [("original", "linux"), ("pc", "windows")])
def test_a_snapshot_keeps_its_values_and_still_describes_its_host(name, group):
    variables = variables_in(*(OLD / f"snapshot/group_vars/{file}.yml" for file in ("all", group)))
    assert holds(resolved(variables).values, variables)
    assert faults(resolved(variables), load_survey(SURVEYS[name], name)[1]) == []


def test_a_monitor_profile_is_what_its_pc_has():
    variables = variables_in(OLD / "snapshot/group_vars/windows.yml", OLD / "monitor-profiles.yml")
    __, pc = load_survey(SURVEYS["pc"], "pc")
    assert faults(resolved(variables), pc) == []
    variables["nsight_monitor_profiles"][0]["user"][1]["data"] = "0"
    assert faults(resolved(variables), pc)


def test_a_lock_is_followed():
    lock = read_lock(OLD / "debuglab.lock")
    assert holds(lock, json.loads((OLD / "debuglab.lock").read_text()))
    wanted = follow(desired(debuglab_profile="server"), *lock["builds"])
    assert wanted["nvidia_driver_version"] == "570.172.08"


def undoing(name):
    wanted, host = load_survey(SURVEYS[name], name)
    wanted.values.update({f"{role}_state": "absent" for role in ROLES})
    return wanted, host


def test_its_records_on_a_linux_host_say_what_to_undo():
    wanted, host = undoing("original")
    to_undo = {"nvidia_driver", "cuda_toolkit", "nsight", "gpu_mode", "debug_access", "debug_firewall"}
    assert judge(wanted, host, ROLES).repairs.keys() == to_undo
    assert "kernel.perf_event_paranoid=3" in json.dumps(plan_for("debug_access", wanted, host))


def test_its_records_on_a_windows_host_say_what_to_undo():
    to_undo = {
        "cuda_toolkit",
        "nsight",
        "gpu_mode",
        "tdr",
        "nsight_monitor",
        "debug_access",
        "debug_firewall",
    }
    assert judge(*undoing("pc"), ROLES).repairs.keys() >= to_undo
