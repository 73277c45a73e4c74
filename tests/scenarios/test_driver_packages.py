"""Real apt and real dnf against signed mirrors with NVIDIA's layout."""

from tests.lab import mirror
from tests.scenarios.linux import (
    DRIVER_ONLY,
    driver_versions,
    packages,
    provision,
    run,
    standin,
    upgrade_everything,
)


def test_a_driver_is_installed_held_moved_and_taken_away(lab):
    hosts = [mirror.add_host(lab, system, system, gpus=["h100", "nvswitch"]) for system in mirror.SYSTEMS]
    bare = {host.name: packages(host) for host in hosts}

    def move(version, expected, is_open=True, **variables):
        boots = [standin(host)["boots"] for host in hosts]
        provision(lab, hosts, nvidia_driver_version=version, **DRIVER_ONLY, **variables)
        for host, before in zip(hosts, boots, strict=True):
            upgrade_everything(host)
            state = standin(host)
            assert driver_versions(host) == {expected}, host.name
            assert (state["loaded"]["version"], state["loaded"]["open"]) == (expected, is_open)
            assert state["boots"] == before + 1

    move("580.82.07", "580.82.07", nvidia_driver_desktop=True)
    move("580.95.05", "580.95.05")
    move("590", "590.48.01")
    move("570", "570.172.08", is_open=False, nvidia_driver_module="proprietary")

    run(lab, "provision", hosts, nvidia_driver_state="absent", **DRIVER_ONLY)
    for host in hosts:
        assert packages(host) == bare[host.name]
        assert (
            host.run("find /etc /usr/share/keyrings -name '*debuglab*' -o -name 'cuda*' -o -name 'nvidia*'")
            == ""
        )


def test_without_the_hold_an_upgrade_moves_the_driver(lab):
    hosts = [mirror.add_host(lab, system, system) for system in ("debian12", "rhel10")]
    provision(lab, hosts, nvidia_driver_hold=False, **DRIVER_ONLY)
    for host in hosts:
        assert driver_versions(host) == {"580.95.05"}
        upgrade_everything(host)
        assert driver_versions(host) == {"590.48.01"}
    for findings in run(lab, "audit", hosts, fails=True, nvidia_driver_hold=False, **DRIVER_ONLY).values():
        assert findings["driver.loaded"]["status"] == "pending"
        assert findings["driver.loaded"]["found"] == "the open module 580.95.05 is loaded"
        assert "Driver/library version mismatch" in findings["driver.responds"]["found"]


def test_what_cannot_be_installed_is_refused_and_leaves_nothing(lab):
    forged, stranger = (
        {"debuglab_nvidia_mirror": mirror.FORGED_URL},
        {"debuglab_nvidia_key_fingerprint": None},
    )
    cases = {
        "forged-apt": ("debian12", forged, "NO_PUBKEY"),
        "forged-dnf": ("rhel9", forged, "GPG check FAILED"),
        "other-key-apt": ("debian12", stranger, "not EB693B3035CD5710E231E123A4B469963BF863CC"),
        "other-key-dnf": ("rhel9", stranger, "not 610C7B14E068A878070DA4E99CD0A493D42D0685"),
        "no-such-branch": (
            "ubuntu2404",
            {"nvidia_driver_version": "575"},
            "The repository has 570.172.08, 580.95.05, 590.48.01",
        ),
        "no-headers": ("debian12", {}, "Install and boot kernel 6.1.0-2-standin"),
    }
    hosts = {name: mirror.add_host(lab, name, system) for name, (system, __, __) in cases.items()}
    hosts["no-headers"].run(f"apt-get install -y linux-image-{mirror.catalogue.KERNEL_WITHOUT_HEADERS}")
    before = {name: packages(host) for name, host in hosts.items()}
    own = {name: variables for name, (__, variables, __) in cases.items()}
    findings = run(lab, "provision", list(hosts.values()), fails=True, host_variables=own, **DRIVER_ONLY)
    for name, host in hosts.items():
        assert cases[name][2] in findings[name]["run.failed"]["found"]
        assert packages(host) == before[name]
        assert host.run("find /etc /usr/share/keyrings -name '*debuglab*' -o -name 'cuda*'") == ""


def test_nvidias_repository_for_the_toolkit_leaves_the_archives_driver_alone(lab):
    host = mirror.add_host(lab, "gpu1")
    host.run("apt-get install -y libcuda1")
    toolkit = {"debuglab_profile": "local", "cuda_toolkit_source": "packages", "nsight_managed": False}
    run(lab, "provision", [host], fails=None, cuda_toolkit_version="12.8", **toolkit)
    upgrade_everything(host)
    host.run("apt-get install -y nvidia-container-toolkit")
    assert (packages(host)["libcuda1"], packages(host)["cuda-nvcc-12-8"]) == ("535.247.01", "12.8.93")
