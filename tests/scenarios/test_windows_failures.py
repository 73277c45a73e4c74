"""What goes wrong while a Windows host is provisioned ends in a clear message, and the next run finishes."""

import threading
import time
import zipfile

import pytest

from debuglab.cli import main
from tests.playbooks import play
from tests.windows_standin.classroom import HOST, only, sha256
from tests.windows_standin.endpoint import PASSWORD
from tests.windows_standin.fixtures import needs_pwsh, problems
from tests.windows_standin.payload import SHARE_LOGIN

pytestmark = needs_pwsh
DRIVER = only("nvidia_driver")
INSTALLED = ["install driver 576.57"]


def failure(played):
    assert played.rc != 0, played.output
    return " ".join(finding["found"] for finding in played.not_ok(HOST).values())


def finishes(classroom, **variables):
    played = classroom.provision(**variables)
    assert (played.rc, problems(played)) == (0, {}), played.output
    return played


def test_a_wrong_password(bare_pc):
    played = bare_pc.provision(**DRIVER, ansible_password="not-the-secret")
    assert "credentials were rejected" in failure(played)
    assert played.verdict(HOST) == "unreachable"
    assert "not-the-secret" not in played.output + str(played.report)
    assert PASSWORD not in finishes(bare_pc, **DRIVER).output


@pytest.mark.parametrize("downloader", ["controller", "host"])
def test_a_wrong_checksum(bare_pc, downloader):
    variables = DRIVER | {"debuglab_installer_download": downloader}
    said = failure(bare_pc.provision(**variables, nvidia_driver_checksum=sha256("581.57.exe")))
    assert sha256("576.57.exe") in said and sha256("581.57.exe") in said
    assert bare_pc.machine.journal() == []
    finishes(bare_pc, **variables)
    assert bare_pc.machine.journal() == INSTALLED
    assert not list(bare_pc.machine.path(r"C:\Program Files\debuglab\installers").iterdir())


def test_a_package_that_someone_else_signed(bare_pc):
    played = bare_pc.provision(
        **DRIVER, nvidia_driver_installer=bare_pc.url("forged.exe"), nvidia_driver_checksum=None
    )
    assert "signed by NVlDIA Corp, not by NVIDIA Corporation" in failure(played)
    assert bare_pc.machine.journal() == []


def test_an_installer_that_fails(bare_pc):
    bare_pc.machine.fault(driver="fail")
    played = bare_pc.provision(**DRIVER)
    said = failure(played)
    assert main(["report", "--bug", str(played.reports)]) == 0
    with zipfile.ZipFile(played.reports / "debuglab-bug.zip") as archive:
        packed = {name: archive.read(name).decode() for name in archive.namelist()}
    assert packed["logs/pc.1.LOG.setup.exe.log"].startswith("Checking the system\nERROR")
    assert "0xE0E00019" in packed["failures/pc.json"] and PASSWORD not in str(packed)
    assert {"surveys/pc.json", "before/surveys/pc.json"} <= packed.keys()
    assert (
        "0xE0E00019" in said and "general failure" in said and "ERROR: the stand-in was told to fail" in said
    )
    bare_pc.machine.fault()
    finishes(bare_pc, **DRIVER)
    assert bare_pc.server.requests == ["/576.57.exe"]


def test_an_installer_that_asks_for_a_reboot(bare_pc):
    bare_pc.machine.fault(driver=1)
    bare_pc.machine.log_on("dev")
    held = bare_pc.provision(**DRIVER)
    assert held.rc == 0, held.output
    assert held.not_ok(HOST)["driver.version"]["status"] == "pending"
    assert r"LABPC1\dev is logged in" in held.not_ok(HOST)["reboot.allowed"]["found"]
    bare_pc.machine.log_off()
    finishes(bare_pc, **DRIVER)
    assert bare_pc.machine.journal() == [*INSTALLED, "reboot"]
    assert len(bare_pc.machine.kernels()) == 2


@pytest.mark.long
def test_a_new_driver_is_tested_after_the_administrators_own_reboot(conforming_pc):
    machine = conforming_pc.machine
    newer = DRIVER | {
        "nvidia_driver_version": "581.57",
        "nvidia_driver_installer": conforming_pc.url("581.57.exe"),
        "nvidia_driver_checksum": None,
        "debuglab_reboot": "never",
    }
    machine.fault(driver=1)
    waiting = conforming_pc.provision(**newer)
    assert waiting.not_ok(HOST)["driver.version"]["status"] == "pending", waiting.output
    machine.reboot()
    finishes(conforming_pc, **newer)
    assert [driver for __, driver in machine.kernels()] == ["576.57"] * 2 + ["581.57"] * 2


def test_a_connection_that_drops_during_the_driver_install(bare_pc):
    bare_pc.machine.fault(driver={"offline": 5, "seconds": 3})
    finishes(bare_pc, **DRIVER)
    assert bare_pc.endpoint.dropped
    assert bare_pc.machine.journal() == INSTALLED


def test_a_connection_that_stays_down(bare_pc):
    bare_pc.machine.fault(driver={"offline": 3600, "seconds": 1})
    played = bare_pc.provision(**DRIVER, debuglab_reboot_timeout=2)
    assert "the host has not come back" in failure(played)
    assert played.verdict(HOST) == "unreachable"
    with bare_pc.machine.edit() as state:
        state["offline_until"] = 0
    finishes(bare_pc, **DRIVER)
    assert bare_pc.machine.journal() == INSTALLED


def test_a_host_that_restarts_during_the_driver_install(bare_pc):
    bare_pc.machine.fault(driver={"offline": 3, "crash": True})
    assert "restarted before the installer finished" in failure(bare_pc.provision(**DRIVER))
    bare_pc.machine.fault()
    finishes(bare_pc, **DRIVER)
    assert bare_pc.machine.journal() == ["reboot", *INSTALLED]


def test_an_nsight_step_that_hangs(bare_pc):
    variables = only("cuda_toolkit", "nsight") | {"debuglab_target_only": True, "gpu_mode_gpus": []}
    bare_pc.provision(**variables, nsight_tools=["ncu"])
    bare_pc.machine.fault(toolkit="hang")
    variables["nsight_tools"] = ["ncu", "vse"]
    said = failure(bare_pc.provision(**variables, debuglab_installer_timeout=2))
    assert "stopped after 2 s" in said and "Installing Nsight Visual Studio Edition" in said
    bare_pc.machine.fault()
    bare_pc.provision(**variables)
    assert [event.split()[1] for event in bare_pc.machine.journal()] == [
        "nvcc_12.9",
        "nsight_compute_12.9",
        "nsight_vse_12.9",
    ]


def test_a_share_needs_a_log_on_of_its_own(bare_pc):
    bare_pc.machine.put_share(r"\\files\cuda\driver.exe", (bare_pc.depot / "576.57.exe").read_text())
    variables = DRIVER | {"nvidia_driver_installer": r"\\files\cuda\driver.exe"}
    assert "debuglab_share_user" in failure(bare_pc.provision(**variables))
    user, password = SHARE_LOGIN
    played = bare_pc.provision(
        "-vvv", **variables, debuglab_share_user=user, debuglab_share_password=password
    )
    assert played.rc == 0, played.output
    assert bare_pc.machine.journal() == INSTALLED
    saved = "".join(path.read_text() for path in played.reports.rglob("*") if path.is_file())
    assert password not in played.output + saved


def test_two_runs_at_once_take_turns(bare_pc):
    bare_pc.machine.fault(driver={"seconds": 4})
    inventory = bare_pc.write_inventory(bare_pc.scratch / "both.json", **DRIVER)
    results = []

    def run(name):
        (bare_pc.scratch / name).mkdir()
        results.append(play("provision.yml", bare_pc.scratch / name, "-i", inventory))

    runs = [threading.Thread(target=run, args=(name,)) for name in "ab"]
    for each in runs:
        each.start()
        time.sleep(2)
    for each in runs:
        each.join()
    assert 0 in [played.rc for played in results], results[0].output
    assert bare_pc.audit(**DRIVER).rc == 0


def test_an_nvidia_smi_that_hangs(conforming_pc):
    conforming_pc.machine.fault(nvidia_smi="hang")
    played = conforming_pc.provision(verify_command_timeout=2)
    assert "nvidia-smi hangs: no answer in 2 s" in failure(played)
    assert conforming_pc.machine.journal() == []


def test_a_driver_model_that_does_not_take(conforming_pc):
    conforming_pc.machine.fault(driver_model="unsupported")
    said = failure(conforming_pc.provision(gpu_mode_gpus=[{"gpus": ["1"], "driver_model": "mcdm"}]))
    assert "driver_model MCDM did not take" in said and "Not Supported" in said


def test_a_job_on_another_gpu_holds_the_driver_model(conforming_pc):
    with conforming_pc.machine.edit() as state:
        state["gpus"][0]["jobs"] = [r"C:\Python\python.exe"]
    played = conforming_pc.provision(gpu_mode_gpus=[{"gpus": ["1"], "driver_model": "mcdm"}])
    assert "GPU 0: python.exe" in played.not_ok(HOST)["gpu.idle"]["found"]
    assert conforming_pc.machine.journal() == []


def test_a_kernel_that_computes_wrongly(conforming_pc):
    conforming_pc.machine.fault(kernel="wrong")
    assert "failed at run: The kernel computed wrong values" in failure(
        conforming_pc.play("playbooks/prove.yml")
    )
