import pytest

from tests.windows_hosts import PASCAL, Pc, installers


def test_a_driver_that_has_dropped_the_gpu_is_refused():
    assert "no longer supports Pascal" in Pc.bare(*PASCAL).refusal(nvidia_driver_version="591.44").found


def test_a_server_gets_the_data_centre_driver():
    (step,) = Pc.bare(('"server": false', '"server": true')).plan("nvidia_driver")["installs"]
    assert "/tesla/576.57/576.57-data-center-" in step["source"]


def test_the_toolkits_driver_never_replaces_one_that_is_installed():
    broken = Pc(nvidia_smi={"path": "nvidia-smi.exe", "rc": 9, "output": "", "holders": []})
    assert broken.plan("nvidia_driver", nvidia_driver_version=None)["installs"] == []
    assert "no installer is named" in broken.refusal(nvidia_driver_version=None).found


def test_the_driver_stays_until_the_gpus_modes_are_put_back():
    assert installers(Pc(), "nvidia_driver", debuglab_state="absent") == []


ANY_DRIVER = {"nvidia_driver_version": None}
NO_TOOLKIT = {probe: [] for probe in ("toolkits", "nsight_vse", "projects")}


def with_driver(version, cuda, *edits, **probes):
    return Pc(("576.57", version), ("<cuda_version>12.9", f"<cuda_version>{cuda}"), *edits, **probes)


@pytest.mark.parametrize(
    ("pc", "variables", "file"),
    [
        (with_driver("472.12", "11.4"), {}, "cuda_12.9.1_576.57_windows.exe"),
        (with_driver("536.23", "12.2"), {}, "cuda_12.9.1_576.57_windows.exe"),
        (
            with_driver("472.12", "11.4", **NO_TOOLKIT),
            {"cuda_toolkit_version": None},
            "cuda_12.9.1_576.57_windows.exe",
        ),
        (with_driver("536.23", "12.2"), {"nvidia_driver_installer": "files/driver.exe"}, "driver.exe"),
        (
            with_driver("560.94", "12.6"),
            {"nvidia_driver_installer": "552.22-desktop.exe"},
            "cuda_12.9.1_576.57_windows.exe",
        ),
    ],
)
def test_a_driver_that_is_too_old_for_the_toolkit_is_replaced(pc, variables, file):
    assert pc.refusal(**ANY_DRIVER, **variables) is None
    assert pc.problems(**ANY_DRIVER, **variables)["driver.version"].status == "drift"
    (step,) = pc.plan("nvidia_driver", **ANY_DRIVER, **variables)["installs"]
    assert step["source"].endswith(file) and " Display.Driver " in step["installer"]["arguments"]


@pytest.mark.parametrize(
    ("pc", "variables"),
    [
        (with_driver("581.57", "13.0"), ANY_DRIVER),
        (with_driver("536.23", "12.2"), {"nvidia_driver_version": "536.23"}),
        (with_driver("536.23", "12.2", **NO_TOOLKIT), ANY_DRIVER | {"cuda_toolkit_version": None}),
        (with_driver("472.12", "11.4", ('"24B0"', '"102D"'), ("24B010DE", "102D10DE")), ANY_DRIVER),
    ],
    ids=["newer", "pinned", "a-toolkit-fits", "kepler"],
)
def test_any_other_driver_stays(pc, variables):
    assert pc.plan("nvidia_driver", **variables)["installs"] == []


QUADROS = ("NVIDIA GeForce RTX 3080", "NVIDIA RTX A5000"), (">GeForce<", ">NVIDIA RTX<")
TESLAS = (
    (">GeForce<", ">NVIDIA<"),
    (">NVIDIA RTX<", ">Tesla<"),
    ("GeForce RTX 3080", "L4"),
    ("RTX A4000", "T4"),
)
SERVER, LAPTOP = ('"server": false', '"server": true'), ('"server": false', '"laptop": true, "server": false')


@pytest.mark.parametrize(
    ("pc", "line", "part"),
    [
        (Pc(), None, "/Windows/581.57/581.57-desktop-"),
        (Pc(SERVER), None, "/Windows/581.57/581.57-desktop-"),
        (Pc(LAPTOP), None, "/Windows/581.57/581.57-notebook-"),
        (Pc(*QUADROS), None, "/Windows/Quadro_Certified/581.57/581.57-quadro-rtx-"),
        (Pc(*TESLAS), None, "/tesla/581.57/581.57-data-center-tesla-desktop-win10-win11-"),
        (Pc(*TESLAS, SERVER), None, "-winserver-2022-2025-"),
        (Pc.bare(("0030000", "0030200")), None, "/tesla/"),
        (Pc.bare(("0030000", "0030200"), LAPTOP), None, "-notebook-"),
        (Pc.bare(), "workstation", "/Quadro_Certified/"),
    ],
)
def test_the_download_goes_by_the_gpu(pc, line, part):
    variables = {"nvidia_driver_version": "581.57"} | ({"nvidia_driver_product_line": line} if line else {})
    assert part in pc.plan("nvidia_driver", **variables)["installs"][0]["source"]
