import pytest

from tests.windows_hosts import Pc

QUADRO_DISPLAY = ("NVIDIA GeForce RTX 3080", "NVIDIA RTX A5000"), (">GeForce<", ">NVIDIA RTX<")
INTEL = [{"name": "Intel UHD", "device": r"PCI\VEN_8086", "active": True}]


def first_gpu(**modes):
    return {"gpu_mode_gpus": [{"gpus": ["0"], **modes}]}


@pytest.mark.parametrize(
    ("pc", "variables", "reason"),
    [
        (Pc(), {"gpu_mode_driver_model": "TCC"}, "GPU 0 (NVIDIA GeForce RTX 3080): a GeForce has no TCC"),
        (Pc(*QUADRO_DISPLAY), first_gpu(driver_model="tcc"), "it drives the only display"),
        (
            Pc(*QUADRO_DISPLAY, ("_active>Enabled", "_active>Disabled")),
            first_gpu(driver_model="tcc"),
            "the only display",
        ),
        (Pc(*QUADRO_DISPLAY, displays=INTEL), first_gpu(driver_model="tcc"), "move that screen to Intel UHD"),
        (Pc(), first_gpu(ecc=True), "it has no ECC"),
        (Pc(), first_gpu(compute_mode="prohibited"), "under WDDM"),
        (
            Pc(("576.57", "552.22")),
            {"gpu_mode_gpus": [{"gpus": ["1"], "driver_model": "mcdm"}], "nvidia_driver_version": None},
            "MCDM needs driver 555",
        ),
    ],
)
def test_a_harmful_or_impossible_mode_is_refused(pc, variables, reason):
    assert reason in pc.refusal(**variables).found


def test_a_card_without_ecc_has_it_off():
    assert Pc().problems(gpu_mode_ecc=False) == {}


def test_a_pending_driver_model_waits_for_a_reboot_and_is_not_set_again():
    pc = Pc(("<current_dm>TCC", "<current_dm>WDDM"), ("Exclusive_Process", "Default"))
    assert {id: finding.status for id, finding in pc.problems().items()} == {"gpu.driver_model": "pending"}
    assert "-dm" not in str(pc.plan("gpu_mode")["commands"])


def test_modes_go_back_with_the_compute_mode_before_wddm():
    commands = Pc().plan("gpu_mode", gpu_mode_state="absent")["commands"]
    assert [[command["option"], command["value"]] for command in commands] == [
        ["-e", "0"],
        ["-c", "0"],
        ["-dm", "0"],
    ]
    assert all(command["gpu"].startswith("GPU-") for command in commands)


def test_a_misspelt_name_puts_no_mode_back():
    misspelt = {"gpu_mode_gpus": [{"gpus": ["A400"], "driver_model": "tcc"}]}
    assert Pc().plan("gpu_mode", **misspelt)["commands"] == []
    assert Pc().plan("gpu_mode", gpu_mode_gpus=[])["commands"] != []
