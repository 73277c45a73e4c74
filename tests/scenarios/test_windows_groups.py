"""A group in nsight_monitor_users. The real log-on script runs, and the tests read the stand-in's own state."""

import json

import pytest
import yaml

from tests.windows_standin.classroom import HOST, OPTIONS_FILE, only
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import MONITOR_KEY, MONITOR_OPTIONS

pytestmark = needs_pwsh
WPF = r"Software\Microsoft\Avalon.Graphics"
RECORD = r"AppData\Roaming\debuglab\nsight_monitor.json"
ROLE = only("nsight_monitor") | {"verify_proof": "never"}
# anna and carl are students, and carl is a tutor too. ben is neither.
STUDENTS = ROLE | {"nsight_monitor_users": ["students"]}
SET_UP = {"DisableHWAcceleration": 1, "NSIGHT_CUDA_DEBUGGER": "1", "Attach": 1, "options": OPTIONS_FILE}


def settings_of(machine, user):
    with machine.user_hive(user) as hive:
        keys = [machine.values(rf"{hive}\{key}") for key in (WPF, "Environment", MONITOR_KEY)]
    options = machine.path(rf"C:\Users\{user}\{MONITOR_OPTIONS}")
    found = {name: data for values in keys for name, data in values.items()}
    return found | ({"options": options.read_bytes()} if options.exists() else {})


def monitors(machine):
    return [(process["user"], process["port"]) for process in machine.read()["processes"] if process["port"]]


def converge(pc, **variables):
    played = pc.provision(**variables)
    assert (played.rc, problems(played)) == (0, {}), played.output


def visit(machine, *users):
    for user in users:
        machine.log_on(user)
        machine.log_off()


def test_a_member_gets_the_settings_at_log_on_an_outsider_does_not_and_absent_leaves_none(conforming_pc):
    machine = conforming_pc.machine
    converge(conforming_pc, **STUDENTS)
    assert not machine.path(r"C:\Users\anna").exists()
    assert settings_of(machine, "student") == {}

    machine.create_profile("carl")
    own = {"DisableHWAcceleration": "0", "options": b'{"port": 9000}'}
    with machine.user_hive("carl") as hive:
        machine.set_values(rf"{hive}\{WPF}", DisableHWAcceleration="0")
    machine.put(rf"C:\Users\carl\{MONITOR_OPTIONS}", own["options"].decode())
    visit(machine, "carl", "carl")
    machine.log_on("ben", console=False)
    machine.log_on("anna")
    assert [settings_of(machine, user) for user in ("anna", "carl", "ben")] == [SET_UP, SET_UP, {}]
    assert monitors(machine) == [("anna", 8010)]

    machine.set_values(rf"HKU\{machine.sid('anna')}\{WPF}", DisableHWAcceleration=0)
    audit = conforming_pc.audit(**STUDENTS)
    assert problems(audit) == {"monitor.groups": "drift"}
    assert audit.not_ok(HOST)["monitor.groups"]["found"] == r"DisableHWAcceleration 0 for LAB\anna"

    converge(conforming_pc, **STUDENTS, nsight_monitor_state="absent")
    assert [settings_of(machine, user) for user in ("anna", "carl", "ben")] == [{}, own, {}]
    assert machine.read("tasks") == []
    left = [
        *machine.path(r"C:\Program Files\debuglab").glob("*.*"),
        *machine.root.rglob("nsight_monitor.json"),
    ]
    assert left == []
    machine.log_off()
    machine.log_on("anna")
    assert (settings_of(machine, "anna"), monitors(machine)) == ({}, [])


def test_a_domain_controller_that_does_not_answer_takes_nothing_away(conforming_pc):
    machine, named = (
        conforming_pc.machine,
        ROLE | {"nsight_monitor_users": ["dev", r"LAB\ben", r"LAB\tutors"]},
    )
    converge(conforming_pc, **named)
    visit(machine, "carl")
    tasks = machine.read("tasks")
    with machine.user_hive("dev") as hive:
        machine.set_values(rf"{hive}\{WPF}", DisableHWAcceleration=0)
    machine.fault(no_domain_controller=True)

    played = conforming_pc.provision(**named)
    assert problems(played) == {"monitor.users": "blocked", "monitor.restored": "unknown"}, played.output
    assert "Vertrauensstellung" in played.not_ok(HOST)["monitor.users"]["found"]
    assert [settings_of(machine, user) for user in ("dev", "ben", "carl")] == [SET_UP] * 3
    assert machine.read("tasks") == tasks
    machine.log_on("carl")
    assert monitors(machine) == [("carl", 8010)]


@pytest.mark.long
def test_the_role_alone_follows_a_change_of_groups_in_one_run(conforming_pc):
    machine, playbook = conforming_pc.machine, conforming_pc.scratch / "own.yml"
    playbook.write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "roles": ["debuglab.cuda.nsight_monitor"]}])
    )

    def apply(*users, **variables):
        for is_first in (True, False):
            played = conforming_pc.play(playbook, nsight_monitor_users=users, **variables)
            assert (played.rc, played.changed > 0) == (0, is_first), played.output

    machine.log_on("anna")
    apply(r"LAB\anna")
    apply("Students", r"LAB\tutors")
    assert (settings_of(machine, "anna"), monitors(machine)) == (SET_UP, [("anna", 8010)])
    apply("Students", r"LAB\tutors", nsight_monitor_disable_wpf_acceleration=False)
    assert settings_of(machine, "anna").keys() == SET_UP.keys() - {"DisableHWAcceleration"}
    machine.log_off()
    visit(machine, "carl", "anna")
    apply(r"LAB\tutors")
    assert settings_of(machine, "anna") == {} and "Attach" in settings_of(machine, "carl")

    with machine.edit() as state:
        state["groups"]["tutors"] = []
    machine.log_on("carl")
    apply(r"LAB\tutors")
    assert settings_of(machine, "carl") == {}


@pytest.mark.long
def test_absent_follows_no_link_and_no_forged_record_and_restores_the_others(conforming_pc):
    machine = conforming_pc.machine
    with machine.edit() as state:
        state["groups"]["students"].append("ben")
    converge(conforming_pc, **STUDENTS)
    visit(machine, "anna", "ben", "carl")
    linked, elsewhere = (
        machine.path(rf"C:\Users\anna\{MONITOR_OPTIONS}").parent,
        machine.path(r"C:\Windows\x"),
    )
    linked.rename(elsewhere)
    linked.symlink_to(elsewhere)
    policy = {"path": r"Software\Policies\Lab", "name": "Locked", "kind": "DWord", "data": 0}
    machine.put(rf"C:\Users\ben\{RECORD}", json.dumps({"format": 1, "groups": [], "found": [policy]}))

    played = conforming_pc.provision(**STUDENTS, nsight_monitor_state="absent")
    assert played.rc != 0 and "Monitor is a link" in played.not_ok(HOST)["run.failed"]["found"], played.output
    assert rf"C:\Users\ben\{RECORD} is damaged" in played.output
    assert len(list(elsewhere.iterdir())) == 1 and settings_of(machine, "carl") == {}
    with machine.user_hive("ben") as hive:
        assert machine.values(rf"{hive}\{policy['path']}") == {}


@pytest.mark.long
def test_a_member_who_is_also_named_gets_one_monitor(conforming_pc):
    converge(conforming_pc, **STUDENTS)
    converge(conforming_pc, **ROLE, nsight_monitor_users=["students", r"LAB\anna"])
    conforming_pc.machine.log_on("anna")
    assert monitors(conforming_pc.machine) == [("anna", 8010)]


@pytest.mark.long
def test_a_policy_that_forbids_the_script_is_named(conforming_pc):
    conforming_pc.machine.fault(signed_scripts_only=True)
    conforming_pc.machine.log_on("anna")
    played = conforming_pc.provision(**STUDENTS)
    assert played.rc != 0 and "Group Policy" in played.not_ok(HOST)["run.failed"]["found"], played.output
    assert [task["Name"] for task in conforming_pc.machine.read("tasks")] == [
        f"debuglab log-on {conforming_pc.machine.sid('students')}"
    ]
