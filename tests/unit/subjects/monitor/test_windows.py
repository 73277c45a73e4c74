import pytest

from tests.windows_hosts import DEV, Pc
from tests.windows_standin.classroom import PROFILE
from tests.windows_standin.machine import MONITOR_OPTIONS


@pytest.mark.parametrize(
    ("loaded", "path", "hive"),
    [(True, rf"HKU:\{DEV}\Software", None), (False, r"HKLM:\ANSIBLE\Software", r"C:\Users\dev\NTUSER.DAT")],
)
def test_a_users_setting_goes_to_that_users_hive(loaded, path, hive):
    pc = Pc()
    pc.survey["profiles"][DEV]["loaded"] = loaded
    pc.survey["users"][0]["registry"][r"Software\Microsoft\Avalon.Graphics\DisableHWAcceleration"] = None
    (value,) = pc.plan("nsight_monitor")["settings"]["registry"]
    assert value["path"].startswith(path) and value.get("hive") == hive


def test_an_unknown_account_is_named():
    pc = Pc()
    pc.survey["users"].append({"name": "nobody"})
    assert "no account nobody" in pc.problems()["monitor.users"].found


def test_the_port_that_the_monitor_really_has():
    assert Pc().log_on().problems() == {}
    finding = Pc().log_on(port=8000).problems()["monitor.port"]
    assert finding.found == "it listens on 8000" and "port to 8010" in finding.remedy
    assert Pc(('"port": 5986', '"port": 8010')).problems()["monitor.port"].found == "process 4 has the port"


def test_a_profiles_options_may_be_typed_as_text():
    profile = PROFILE | {"nsight_version": 2025.2, "options": {"port": "8010", "cuda_attach": "yes"}}
    assert Pc().problems(nsight_monitor_profiles=[profile]) == {}


def test_options_that_the_profile_was_not_captured_for_are_blocked_with_the_clicks():
    finding = Pc().problems(nsight_monitor_allowed_machines=["ws1"], nsight_monitor_secure_server=True)[
        "monitor.options"
    ]
    assert finding.status == "blocked" and "may connect to ws1" in finding.remedy
    other_release = [PROFILE | {"nsight_version": "2024.3"}]
    assert Pc().problems(nsight_monitor_profiles=other_release)["monitor.options"].found.endswith("2025.2")


@pytest.mark.parametrize(
    "row",
    [
        {
            "path": r"Software\Microsoft\Windows\CurrentVersion\Run",
            "name": "x",
            "kind": "String",
            "data": '"x.exe"',
        },
        {"path": r"AppData\Roaming\NVIDIA Corporation\Nsight\..\..\x", "kind": "File", "data": '""'},
    ],
)
def test_a_profile_may_not_write_elsewhere(row):
    assert Pc().refusal(nsight_monitor_profiles=[PROFILE | {"user": [row]}]).id == "monitor.profile_valid"


OUR_TASK = f"debuglab Nsight Monitor {DEV}"


def test_a_task_of_another_name_starts_the_monitor_as_well():
    pc = Pc().log_on()
    monitor = pc.survey["monitor"]
    monitor["tasks"]["Site"] = monitor["tasks"].pop(OUR_TASK)
    assert pc.problems() == {}
    monitor["processes"] = []
    assert (pc.plan("nsight_monitor")["add_tasks"], pc.plan("nsight_monitor")["start"]) == ([], "Site")


def test_our_task_that_was_given_to_another_user_is_drift():
    pc = Pc()
    tasks = pc.survey["monitor"]["tasks"]
    tasks[OUR_TASK] = tasks[OUR_TASK].replace("\\dev<", "\\guest<")
    assert pc.problems()["monitor.autostart"].found == "no working task for dev"


def test_a_file_that_windows_powershell_reported_as_an_empty_table_did_not_exist():
    """Earlier releases stored `{}` in surveys and in the undo record."""
    pc = Pc()
    record = pc.survey["records"]["kept"]["nsight_monitor"]
    record["data"] = record["data"].replace('"kind": "File", "data": null', '"kind": "File", "data": {}')
    assert '"data": {}' in record["data"]
    undo = pc.plan("nsight_monitor", nsight_monitor_state="absent")["settings"]
    assert (undo["files"], len(undo["remove"])) == ([], 2)
    pc.survey["users"][0]["files"] = {MONITOR_OPTIONS: {}}
    assert pc.problems()["monitor.profile"].found == "stand-in-options.json not there for dev"


def test_an_account_that_cannot_be_looked_up_keeps_its_settings_and_its_task():
    pc = Pc()
    pc.survey["users"][0] = {"name": "dev", "reason": "No logon server answers."}
    plan = pc.plan("nsight_monitor")
    assert not (plan["remove_tasks"] or any(plan["settings"].values()))
    finding = pc.problems()["monitor.users"]
    assert finding.faults == ("Windows knows no account dev",) and "No logon server" in finding.found
