"""The capture of a Monitor profile on one Windows stand-in, and its use on another."""

import json
import threading
import time

import pytest

from tests.windows_hosts import MONITOR
from tests.windows_standin.classroom import HOST, OPTIONS_FILE, Classroom
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import MONITOR_KEY, MONITOR_OPTIONS

pytestmark = needs_pwsh


def _after_snapshots(classroom, count):
    """Wait until that many further snapshots have ended."""
    count += classroom.endpoint.modules.count("win_monitor_snapshot")
    while classroom.endpoint.modules.count("win_monitor_snapshot") <= count:
        time.sleep(0.1)


def _set_the_options_by_hand(classroom):
    """A standard user closes any Monitor, and starts one with the password of the administrator `student`."""
    machine = classroom.machine
    _after_snapshots(classroom, 1)
    machine.stop("Nsight.Monitor.exe")
    _after_snapshots(classroom, 1)
    machine.load_hive(rf"HKU\{machine.sid('student')}", r"C:\Users\student\NTUSER.DAT")
    machine.start("dev", MONITOR)
    with machine.edit() as state:
        state["processes"][-1]["user"] = "student"
    _after_snapshots(classroom, 2)
    options = rf"C:\Users\student\{MONITOR_OPTIONS}"
    machine.path(options).write_bytes(OPTIONS_FILE)
    machine.fault(open_for_writing=options)
    machine.put(
        r"C:\Users\student\AppData\Roaming\NVIDIA Corporation\Nsight\Monitor\Mirror\client\app.cfg", "synced"
    )
    machine.put(r"C:\ProgramData\NVIDIA Corporation\Nsight\monitor.log", "started")
    machine.set_values(rf"HKU\{machine.sid('student')}\{MONITOR_KEY}", Attach=1, Allowed=" {{ client }} ")
    machine.set_values(r"HKLM\SOFTWARE\WOW6432Node\NVIDIA Corporation\StandIn", Secure="007")
    machine.unload_hive(rf"HKU\{machine.sid('student')}")
    machine.stop("Nsight.Monitor.exe")


@pytest.mark.long
def test_a_profile_captured_on_one_pc_reaches_another(conforming_pc, tmp_path):
    unprofiled = conforming_pc.provision(nsight_monitor_profiles=[])
    assert problems(unprofiled) == {"monitor.options": "blocked"}, unprofiled.output
    assert "set the default connection port to 8010" in unprofiled.not_ok(HOST)["monitor.options"]["remedy"]
    (tmp_path / "other").mkdir()
    other = Classroom.copy_of(conforming_pc.machine, tmp_path / "other")

    conforming_pc.machine.log_on("dev")
    conforming_pc.endpoint.modules.clear()
    threading.Thread(target=_set_the_options_by_hand, args=(conforming_pc,), daemon=True).start()
    captured = tmp_path / "profiles.yml"
    played = conforming_pc.play(
        "playbooks/capture_monitor.yml",
        capture_to=str(captured),
        capture_seconds=90,
        nsight_monitor_profiles=[],
    )
    assert played.rc == 0 and "right-click its tray icon" in played.output, played.output
    assert "app.cfg" not in captured.read_text() and "monitor.log" not in captured.read_text()

    with other:
        machine = other.machine
        machine.put(rf"C:\Users\dev\{MONITOR_OPTIONS}", json.dumps({"port": 9000}))
        machine.log_on("dev")
        applied = other.provision("-e", f"@{captured}")
        assert problems(applied) == {}, applied.output
        assert machine.journal() == ["stop Nsight.Monitor.exe"]
        assert [p["port"] for p in machine.read()["processes"] if p["port"]] == [8010]
        assert machine.path(rf"C:\Users\student\{MONITOR_OPTIONS}").read_bytes() == OPTIONS_FILE
        assert machine.values(rf"HKU\{machine.sid('dev')}\{MONITOR_KEY}") == {
            "Attach": 1,
            "Allowed": " {{ client }} ",
        }
        assert machine.values(r"HKLM\SOFTWARE\WOW6432Node\NVIDIA Corporation\StandIn") == {"Secure": "007"}

        other.provision(nsight_monitor_state="absent")
        assert machine.path(rf"C:\Users\dev\{MONITOR_OPTIONS}").read_text() == json.dumps({"port": 9000})
        assert not machine.path(rf"C:\Users\student\{MONITOR_OPTIONS}").exists()
