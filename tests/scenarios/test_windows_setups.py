"""Other Windows hosts than the Molecule scenario's, and the capture of a Monitor profile."""

import json
import threading
import time

import yaml

from tests.windows_hosts import MONITOR
from tests.windows_standin.classroom import HOST, OPTIONS_FILE, Classroom, only
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.machine import MONITOR_KEY, MONITOR_OPTIONS

pytestmark = needs_pwsh
SOFTWARE = only("visual_studio", "nvidia_driver", "cuda_toolkit", "nsight", "debug_access")


def test_a_target_gets_build_tools_the_toolkits_driver_and_no_ide(bare_pc):
    played = bare_pc.provision(
        **SOFTWARE,
        debuglab_target_only=True,
        visual_studio_installer=bare_pc.url("vs_buildtools.exe"),
        nvidia_driver_version=None,
        nvidia_driver_installer=None,
        nvidia_driver_checksum=None,
        nsight_vse_installer=bare_pc.url("nsight.msi"),
    )
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    journal = bare_pc.machine.journal()
    assert journal[:2] == ["install Visual Studio 2022 BuildTools", "install driver 576.57"]
    assert "install nsight_vse 2025.2.1.25125" in journal
    extensions = r"C:\Program Files (x86)\Microsoft Visual Studio\2022\BuildTools\MSBuild\Microsoft\VC\v170"
    assert bare_pc.machine.path(rf"{extensions}\BuildCustomizations\CUDA 12.9.targets").exists()
    assert not bare_pc.machine.path(r"C:\Users\Public\Documents").exists()


def test_an_older_toolkit_builds_with_a_side_by_side_toolset_and_leaves_the_driver(conforming_pc):
    older = SOFTWARE | {
        "cuda_toolkit_version": "12.1",
        "cuda_toolkit_installer": conforming_pc.url("cuda_12.1.exe"),
    }
    refused = conforming_pc.provision(**older)
    assert "takes _MSC_VER 1910 to 1939" in refused.not_ok(HOST)["windows.versions"]["found"]
    assert conforming_pc.machine.journal() == []

    toolset = "Microsoft.VisualStudio.Component.VC.14.29.16.11.x86.x64"
    played = conforming_pc.provision(**older, visual_studio_components=[toolset])
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    assert conforming_pc.machine.read()["driver"] == "576.57"
    project = conforming_pc.machine.path(
        r"C:\Users\Public\Documents\debuglab\cuda-12.1\breakpoint.vcxproj"
    ).read_text()
    assert "<PlatformToolset>v142<" in project and "CUDA 12.1.props" in project


def test_the_current_nsight_has_no_monitor_to_set_up(conforming_pc):
    current = {
        "nvidia_driver_version": "581.57",
        "nvidia_driver_installer": conforming_pc.url("581.57.exe"),
        "nvidia_driver_checksum": None,
        "cuda_toolkit_version": "13.0",
        "cuda_toolkit_installer": conforming_pc.url("cuda_13.0.exe"),
    }
    refused = conforming_pc.provision(**current)
    assert (
        "CUDA 12.9, which comes with Nsight VSE 2025.2" in refused.not_ok(HOST)["windows.versions"]["remedy"]
    )
    assert conforming_pc.machine.journal() == []

    played = conforming_pc.provision(**current, debug_firewall_clients=[])
    assert played.not_ok(HOST).keys() <= {"proof.remote"}, played.output
    assert conforming_pc.machine.read("tasks") == []
    assert not conforming_pc.machine.path(rf"C:\Users\dev\{MONITOR_OPTIONS}").exists()


def test_a_role_works_alone_in_someone_elses_playbook(bare_pc):
    playbook = bare_pc.scratch / "own.yml"
    playbook.write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "roles": ["debuglab.cuda.tdr"]}])
    )
    assert bare_pc.play(playbook, tdr_enabled=False).changed == 2
    assert bare_pc.play(playbook, tdr_enabled=False).changed == 0
    assert problems(bare_pc.audit(**only("tdr"), tdr_enabled=False))["tdr.settings"] == "pending"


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
