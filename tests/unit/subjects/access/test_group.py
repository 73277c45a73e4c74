import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.profiling_rights import SETTINGS
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.snapshot.describe import describe
from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.store import load_survey
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.access import group, windows
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.proof.validity import (
    basis_of,
    proof_is_due,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, plan_for

from tests.hosts import FIXTURES, UUID, desired, folder, not_ok
from tests.linux_hosts import PIN, server, sysctl, wanted

WANTED = wanted(nvidia_driver_managed=False, debug_access_group="profilers")
RIGHTS = {
    "group": "profilers",
    "gid": 4000,
    "means": "device",
    "has_helper": False,
    "has_launcher": True,
    "member": "",
    "other": "Permission denied",
}


def granted(rights=(), **probes):
    files = {
        path: {"text": content, "written": 1} if isinstance(content, str) else {"link": content.target}
        for path, content in group.boot_files(WANTED, server(group_rights=RIGHTS)).items()
    }
    return server(group_rights=RIGHTS | dict(rights), files=PIN | files, **probes)


def statuses(host):
    return {id: f.status for id, f in not_ok(WANTED, host).items() if id.startswith("access.")}


def test_a_group_gives_nothing_to_everyone_unless_the_inventory_asks():
    host = server(group_rights=RIGHTS, sysctl=sysctl("1"))
    plan = plan_for("debug_access", WANTED, host)
    assert plan["sysctl"] == [] and not any("modprobe" in row["path"] for row in plan["files"]["texts"])
    assert windows.wanted(WANTED, host) == []
    asked = wanted(debug_access_group="profilers", debug_access_attach=True)
    assert plan_for("debug_access", asked, host)["sysctl"] == ["kernel.yama.ptrace_scope=0"]
    said = next(f.found for f in judge(asked, host).findings if f.id == "access.group")
    assert "attaching is open to every user" in said


@pytest.mark.parametrize(
    ("rights", "expected"),
    [
        ({}, {}),
        ({"member": None, "other": None}, dict.fromkeys(["group_counters", "others_refused"], "unknown")),
        ({"means": "old_kernel"}, {"group_counters": "blocked"}),
        ({"has_helper": True}, {"group_counters": "drift"}),
        ({"gid": 0}, {"group": "blocked"}),
        ({"user_is_member": False}, {"group": "blocked"}),
    ],
)
def test_what_the_kernel_said_is_judged(rights, expected):
    assert statuses(granted(rights)) == {f"access.{id}": status for id, status in expected.items()}


def test_a_group_that_is_no_longer_named_loses_its_right_before_the_program_goes():
    plan = plan_for("debug_access", wanted(debug_access_managed=True), granted())
    assert str(SETTINGS) in plan["files"]["removals"] and plan["group_rights"]
    assert plan["last_files"]["removals"] == [group.PROGRAM]


def test_a_snapshot_keeps_the_group_and_a_right_that_everyone_has():
    __, saved = load_survey(FIXTURES / "format-1/debug_host", "original")
    no_folder = folder(state="absent", tools={}, requested=[])
    host = granted(conda_folder=no_folder, packet_filter=saved.survey["packet_filter"])
    found = describe(desired(), host, {}, lambda variables: desired(**variables))
    assert (found["debug_access_group"], found["debug_access_attach"]) == ("profilers", True)


def test_a_proof_is_of_one_group_and_a_refused_attach_is_no_fault():
    asked = desired(debug_access_group="profilers")
    passed = {"outcome": "passed", "summary": "", "time": "2026-12-01T00:00:00+00:00"}
    results = {"breakpoint": passed, "attach": passed | {"outcome": "failed", "cause": "ptrace_denied"}}
    record = {"basis": basis_of(asked, granted()), "time": passed["time"], "gpus": {UUID: results}}
    host = granted(proofs=[record])
    assert "can't be limited to a group" in not_ok(asked, host)["proof.attach"].found
    assert not proof_is_due(asked, host) and proof_is_due(desired(debug_access_group="others"), host)
    results["others_refused"] = passed | {"outcome": "failed", "cause": "counters_open"}
    assert not_ok(asked, granted(proofs=[record]))["proof.others_refused"].status == "blocked"


def test_a_device_that_nothing_can_make_is_named():
    finding = not_ok(WANTED, granted({"lacks_modprobe": True, "member": "No such file"}))[
        "access.group_counters"
    ]
    assert finding.status == "blocked" and "nvidia-modprobe" in finding.remedy
