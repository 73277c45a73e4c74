"""What the survey, the proof and the test kernel see on a Windows PC that is not as tidy as a new one."""

import json

import pytest

from tests.windows_standin.classroom import HOST, only
from tests.windows_standin.drift import Row, delete, edit, machine_value
from tests.windows_standin.fixtures import audit_copies, needs_pwsh, problems
from tests.windows_standin.machine import ENVIRONMENT, GRAPHICS, MONITOR_OPTIONS
from tests.windows_standin.programs.installers import DEBUGGER_LIBRARY

pytestmark = needs_pwsh
OPTIONS = rf"C:\Users\dev\{MONITOR_OPTIONS}"
SAMPLE = r"C:\Users\Public\Documents\debuglab\cuda-12.9"


def fault(**faults):
    return Row(lambda machine: machine.fault(**faults))


def _reset_before_the_hive_was_written(machine):
    machine.path(r"C:\Users\dev\NTUSER.DAT").rename(machine.path(r"C:\Users\dev\ntuser.dat.LOG1"))
    machine.put(r"C:\Users\dev\NTUSER.DAT", json.dumps({"": {"transient": False, "values": {}}}))


def _install_visual_studio_an_hour_later(state):
    state["visual_studio"][0]["installDate"] = "2025-01-01T01:40:00Z"


MONITOR_UNKNOWN = dict.fromkeys(
    (
        f"monitor.{name}"
        for name in (
            "users",
            "wpf",
            "attach_variable",
            "profile",
            "restored",
            "groups",
            "autostart",
            "running",
        )
    ),
    "unknown",
)
# What happened to the PC, and what the audit then reports.
CASES = {
    "no-options-file": (delete(OPTIONS), {"monitor.profile": "drift"}),
    "options-file-is-open": (fault(open_for_writing=OPTIONS), {}),
    "options-file-is-denied": (fault(denied_path=OPTIONS), MONITOR_UNKNOWN),
    "hard-reset": (Row(_reset_before_the_hive_was_written), {}),
    "no-oem-code-page": (fault(culture="hi-IN"), {}),
    "no-debugger-library": (delete(DEBUGGER_LIBRARY), {"driver.debugger_library": "blocked"}),
    "tdr-set-by-hand": (
        Row(machine_value(GRAPHICS, TdrDelay=60).damage, {"tdr_delay": 60}),
        {"tdr.settings": "pending"},
    ),
    "studio-after-nsight": (
        edit("machine", _install_visual_studio_an_hour_later),
        {"nsight.installed_last": "blocked"},
    ),
    "nsight-folder-is-denied": (fault(denied_path=r"C:\Program Files (x86)\NVIDIA"), None),
}


@pytest.fixture(scope="module")
def audited(provisioned, tmp_path_factory):
    rows = {name: row for name, (row, __) in CASES.items()}
    return audit_copies(provisioned, tmp_path_factory.mktemp("evidence"), rows)


@pytest.mark.parametrize("name", [name for name, (__, found) in CASES.items() if found is not None])
def test_the_audit_reports_what_is_so(audited, name):
    assert problems(audited, name) == CASES[name][1], audited.not_ok(name)


def test_a_missing_file_is_called_missing(audited):
    assert "options.json not there for dev" in audited.not_ok("no-options-file")["monitor.profile"]["found"]


def test_a_folder_that_is_denied_is_not_taken_for_missing(audited):
    assert set(problems(audited, "nsight-folder-is-denied").values()) == {"unknown"}


def test_provision_names_each_installer_with_its_time(provisioned):
    lines = (provisioned.root.parent / "done").read_text().splitlines()
    finished = [line.split(": ")[1] for line in lines if ": finished after " in line and line.endswith(" s")]
    assert finished == [line.split(": ")[1] for line in lines if line.endswith(": running")]
    assert finished[:3] == ["Visual Studio 2022", "NVIDIA driver 576.57", "CUDA 12.9"] and len(finished) == 5


def test_provision_runs_a_kernel_on_each_gpu_and_leaves_a_built_sample(provisioned):
    assert provisioned.kernels() == [(gpu["uuid"], "576.57") for gpu in provisioned.read()["gpus"]]
    program = json.loads(provisioned.path(rf"{SAMPLE}\x64\Debug\breakpoint.exe").read_text())
    assert program == {"source": rf"{SAMPLE}\breakpoint.cu"}


def test_a_broken_integration_fails_the_proof_and_a_users_own_files_are_neither_run_nor_replaced(
    conforming_pc,
):
    machine = conforming_pc.machine
    own = {rf"{SAMPLE}\breakpoint.vcxproj": "not XML", rf"{SAMPLE}\x64\Debug\breakpoint.exe": "my build"}
    for path, text in own.items():
        machine.put(path, text)
    folder = machine.values(ENVIRONMENT)["CUDA_PATH_V12_9"]
    machine.set_values(ENVIRONMENT, CUDA_PATH_V12_9=None)
    played = conforming_pc.play("playbooks/prove.yml")
    assert problems(played) == {"proof.project": "blocked"}, played.output
    assert "CUDA_PATH_Vx_y" in played.not_ok(HOST)["proof.project"]["found"]

    machine.set_values(ENVIRONMENT, CUDA_PATH_V12_9=folder)
    played = conforming_pc.provision()
    assert played.not_ok(HOST).keys() == {"proof.remote"}, played.output
    assert {path: machine.path(path).read_text() for path in own} == own


def test_a_driver_on_which_no_kernel_runs_is_not_accepted(bare_pc):
    bare_pc.machine.fault(cuda="does not start")
    played = bare_pc.provision(**only("nvidia_driver"))
    assert played.rc != 0 and "cuInit returned CUDA_ERROR_UNKNOWN" in str(played.not_ok(HOST)), played.output
    assert problems(bare_pc.audit(**only("nvidia_driver"))) == {"run.worse": "blocked"}
    bare_pc.machine.fault()
    played = bare_pc.provision(**only("nvidia_driver"))
    assert (played.rc, problems(played)) == (0, {}), played.output
    assert len(bare_pc.machine.kernels()) == 2


def test_an_installer_runs_under_the_inventorys_become(bare_pc):
    bare_pc.machine.fault(driver="fail under a network log-on")
    become = {"ansible_become": True, "ansible_become_method": "runas", "ansible_become_user": "SYSTEM"}
    played = bare_pc.provision(**only("nvidia_driver"), **become)
    assert bare_pc.machine.journal() == ["install driver 576.57"], played.output
