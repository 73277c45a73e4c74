import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.windows_hosts import DEV, Pc
from tests.windows_standin.machine import MONITOR_OPTIONS

GROUP = "S-1-5-21-1-2-3-1004"
WPF = {
    "path": r"Software\Microsoft\Avalon.Graphics",
    "name": "DisableHWAcceleration",
    "kind": "DWord",
    "data": None,
}
FILE = {"path": MONITOR_OPTIONS, "name": None, "kind": "File", "data": "e30="}


def with_record(*found, groups=(GROUP,), **changes):
    text = json.dumps({"format": 1, "groups": groups, "found": found} | changes)
    return Pc(member_records={DEV: base64.b64encode(text.encode()).decode()})


def named(pc, **row):
    pc.survey["users"].append({"name": "students"} | row)
    return pc


def with_group(pc):
    return named(pc, sid=GROUP, account=r"LABPC1\students", is_group=True, members=[])


def former(pc):
    return [member["sid"] for member in pc.plan("nsight_monitor")["former_members"]]


def test_a_group_gets_one_task_and_no_profile():
    plan = with_group(Pc()).plan("nsight_monitor")
    (task,) = plan["add_tasks"]
    assert (task["group"], task["triggers"], plan["new_profiles"]) == (
        GROUP,
        [{"type": "logon", "enabled": True}],
        [],
    )


def test_settings_go_only_when_the_user_is_seen_to_be_outside_every_named_group():
    assert former(with_record(WPF)) == [DEV]
    assert former(with_group(with_record(WPF, groups=["S-1-5-32-545"]))) == [DEV]
    assert former(with_group(with_record(WPF)).log_on()) == [DEV]
    assert former(with_group(with_record(WPF))) == []
    assert former(named(with_record(WPF), reason="No logon server answers.")) == []


@pytest.mark.parametrize(
    "pc",
    [
        with_record(WPF, format=2),
        with_record(WPF | {"path": r"Software\Policies\Lab"}),
        with_record(WPF | {"data": "text"}),
        with_record(WPF | {"kind": "File"}),
        with_record(FILE | {"path": rf"{MONITOR_OPTIONS}\..\..\..\x"}),
        with_record(FILE | {"path": rf"{MONITOR_OPTIONS}\.. /x"}),
        with_record(FILE | {"path": r"C:\Windows\x"}),
        Pc(member_records={DEV: ""}),
    ],
)
def test_nothing_is_restored_from_a_record_that_its_owner_has_edited(pc):
    assert former(pc) == [] and pc.problems()["monitor.groups"].status == "blocked"


@given(st.binary(max_size=40))
def test_any_bytes_in_one_record_leave_the_other_checks_alone(content):
    pc = Pc(member_records={DEV: base64.b64encode(content).decode()})
    assert {id: finding.status for id, finding in pc.problems().items()} == {"monitor.groups": "blocked"}


def test_a_profile_that_cannot_be_read_matters_only_where_groups_are_in_use():
    denied = {"member_records": {DEV: {"error": "Zugriff verweigert"}}}
    assert Pc(**denied).problems() == {}
    assert "unknown" in [finding.status for finding in with_group(Pc(**denied)).findings("monitor.groups")]
