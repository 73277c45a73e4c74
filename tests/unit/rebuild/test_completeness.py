"""A bundle is complete only if it has all that provision.yml would fetch for a wiped host."""

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.completeness import check_host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.lock import (
    merged,
    read_lock,
    with_hosts,
    write_lock,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.wiped import lasting_facts

from tests.hosts import FIXTURES, desired
from tests.linux_hosts import DRIVER, KERNEL, server

DRIVER_NAMES = ["libnvidia-compute-580", "nvidia-dkms-580-open", "nvidia-kernel-common-580"]
HEADERS = f"linux-headers-{KERNEL}"
CONTAINER_NAMES = [
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
]
WANTED = {
    "debuglab_profile": "debug_host",
    "cuda_toolkit_source": "packages",
    "cuda_toolkit_libraries": False,
    "nsight_tools": ["cuda-gdb"],
    "debug_firewall_clients": ["192.0.2.1"],
    "gpu_containers_runtimes": ["docker"],
}


def rows(names, version, nvidia=True):
    file = {"url": "https://example.org/a.deb", "size": 1, "sha256": "0" * 64}
    return [{"name": name, "version": version, "nvidia": nvidia, **file} for name in names]


def linux_lock(without=None, **changes):
    packages = {
        "nvidia_driver": rows(DRIVER_NAMES, f"{DRIVER}-0ubuntu1") + rows([HEADERS], "6.8.0-50.51", False),
        "cuda_toolkit": rows(["cuda-compiler-12-8", "cuda-nvcc-12-8", "cuda-cudart-dev-12-8"], "12.8.1-1"),
        "nsight": rows(["cuda-gdb-12-8", "cuda-cuobjdump-12-8", "cuda-nvdisasm-12-8"], "12.8.1-1"),
        "gpu_containers": rows(CONTAINER_NAMES, "1.17.8-1"),
        "debug_firewall": rows(["nftables"], "1.0.9-1", False),
    }
    build = {
        "platform": "ubuntu 24.04 x86_64",
        "driver": DRIVER,
        "toolkit": "12.8",
        "signing_key": "the key",
        "packages": {
            role: [row for row in of_role if row["name"] != without] for role, of_role in packages.items()
        },
    }
    return lock_of(build | changes, lasting_facts(desired(**WANTED), server()))


def lock_of(build, facts):
    lock = merged({"builds": []}, {"gpu1": build}, {"gpu1": []})
    return with_hosts(lock, {"gpu1": facts | {"skipped_roles": []}}, [])


def gaps(lock, name="gpu1", **variables):
    return " ".join(check_host(lock, name, [], desired(**WANTED | variables)).gaps)


def test_a_complete_lock_is_still_complete_when_it_is_read_back(tmp_path):
    write_lock(tmp_path / "lock", linux_lock())
    assert read_lock(tmp_path / "lock") == linux_lock() | {"format": 1}
    result = check_host(read_lock(tmp_path / "lock"), "gpu1", [], desired(**WANTED))
    assert not result.gaps and KERNEL in result.notes[0]


def test_a_wiped_host_needs_the_key_that_the_original_did_not_need():
    assert "no signing key" in gaps(linux_lock(signing_key=""))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        (HEADERS, f"headers for kernel {KERNEL}"),
        ("nvidia-dkms-580-open", f"no driver {DRIVER}"),
        ("cuda-cudart-dev-12-8", "cuda-cudart-dev-12-8"),
        ("cuda-gdb-12-8", "cuda-gdb-12-8"),
        ("libnvidia-container1", "container toolkit"),
        ("nftables", "nftables"),
    ],
)
def test_each_package_that_a_wiped_host_needs_is_missed(name, said):
    assert said in gaps(linux_lock(without=name))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"nsight_tools": ["cuda-gdb", "ncu"]}, "cuda-nsight-compute-12-8"),
        ({"nvidia_driver_dcgm": True}, "nv-hostengine"),
        ({"nsight_source": "conda"}, "cuda-gdb"),
        ({"cuda_toolkit_source": "existing"}, "does not install the toolkit"),
    ],
)
def test_an_inventory_that_asks_for_more_than_was_locked(change, said):
    assert said in gaps(linux_lock(), **change)


def test_a_wiped_host_takes_the_distributions_driver_if_that_was_locked():
    lock = linux_lock()
    for row in lock["builds"][0]["packages"]["nvidia_driver"]:
        row["nvidia"] = False
    lock["builds"][0]["packages"]["nvidia_driver"] += rows(["nvidia-utils-580"], f"{DRIVER}-0ubuntu1", False)
    assert not gaps(lock)


def test_a_conda_lock_is_complete_only_with_each_tool():
    conda = {"cuda": "12.8", "requested": ["cuda-cuobjdump", "cuda-gdb", "cuda-nvcc"]}
    build = {"platform": "linux x86_64", "driver": None, "toolkit": "12.8", "conda": conda}
    local = {"cuda_toolkit_source": "conda", "nsight_tools": ["cuda-gdb"]}
    lock = lock_of(build, lasting_facts(desired(**local), server()))
    result = check_host(lock, "gpu1", [], desired(**local))
    assert not result.gaps and "has no driver" in result.notes[1]
    (gap,) = check_host(lock, "gpu1", [], desired(**local | {"nsight_tools": ["ncu"]})).gaps
    assert "nsight-compute" in gap


def test_a_host_that_failed_is_a_gap_until_it_is_locked():
    lock = with_hosts(linux_lock(), {}, ["gpu1", "gpu2"])
    assert "debuglab lock --limit gpu2" in gaps(lock, "gpu2") and not gaps(lock)
    assert not gaps(lock, "gpu3"), "a host that was never tried takes the only build"
    locked = merged(lock, {"gpu2": lock["builds"][0]}, {"gpu2": []})
    assert not gaps(with_hosts(locked, {}, []), "gpu2")


def test_a_lock_of_the_last_release_is_checked_for_its_key_and_claims_no_more():
    lock = read_lock(FIXTURES / "format-1/debuglab.lock")
    result = check_host(lock, "gpu1", [], desired(**WANTED))
    assert not result.gaps and "is not known" in result.notes[0]
    del lock["builds"][0]["signing_key"]
    assert "no signing key" in gaps(lock)


@pytest.mark.parametrize(
    ("toolkit", "change", "said"),
    [
        ("12.9", {}, ""),
        ("13.0", {}, "no installer for nvidia_driver"),
        ("13.0", {"nvidia_driver_installer": r"\\files.example.org\lab\driver.exe"}, ""),
        ("12.9", {"nsight_vse_installer": "https://example.org/vse.msi"}, "no installer for nsight_vse"),
        ("12.9", {"visual_studio_offline": False}, "Visual Studio"),
    ],
)
def test_a_wiped_windows_host_needs_each_installer(toolkit, change, said):
    installers = {"cuda_toolkit": {"url": "https://example.org/cuda.exe", "sha256": "0" * 64, "size": None}}
    build = {"platform": "windows x86_64", "driver": None, "toolkit": toolkit, "installers": installers}
    layout = {"visual_studio_installer": r"D:\layout\vs_setup.exe", "visual_studio_offline": True}
    found = gaps(lock_of(build, {"family": "windows", "is_controller": False}), **layout | change)
    assert said in found and bool(found) == bool(said)
