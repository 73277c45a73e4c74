"""What people run into with NVIDIA's driver on Linux: each gives one finding, with its remedy."""

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.tables import load_table
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, plan_for
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.repositories.sources import sources

from tests.hosts import not_ok, smi, system
from tests.linux_hosts import (
    BOOT,
    DRIVER,
    KERNEL,
    NO_SMI,
    NVSWITCH,
    REPOSITORY,
    bare,
    driver_files,
    driver_packages,
    gpu,
    kernel,
    kernels,
    nvidia_offers,
    package,
    problems,
    server,
    transaction,
    wanted,
)

ROLE = ["nvidia_driver"]
NEWER_KERNEL = "6.8.0-100-generic"
OFFERS = nvidia_offers("570.172.08", "580.95.05", DRIVER, "595.71.05", "610.57.04", "620.70.06", "625.10")
MISMATCH = smi(xml="Failed to initialize NVML: Driver/library version mismatch", rc=18, holders=[])
NOT_LOADED = smi(
    xml="NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", rc=9, holders=[]
)


def the_one(desired, host, changing=()):
    found = problems(desired, host, changing)
    assert len(found) == 1, found
    return next(iter(found.values()))


def test_a_conforming_server_has_no_finding_and_an_empty_plan():
    assert not_ok(wanted(nvidia_driver_version="580"), server()) == {}
    assert not any(plan_for("nvidia_driver", wanted(), server()).values())


@pytest.mark.parametrize(
    ("distribution", "version", "machine", "folder"),
    [
        ("ubuntu", "22.04", "x86_64", "ubuntu2204/x86_64"),
        ("ubuntu", "26.04", "aarch64", "ubuntu2604/sbsa"),
        ("debian", "13", "x86_64", "debian13/x86_64"),
        ("rocky", "9.6", "aarch64", "rhel9/sbsa"),
        ("rhel", "10.1", "x86_64", "rhel10/x86_64"),
    ],
)
def test_a_release_is_a_row_and_compares_as_a_number(distribution, version, machine, folder):
    host = bare(system=system(distribution=distribution, version=version, machine=machine))
    assert sources(wanted(), host).url.endswith(f"/repos/{folder}")


@pytest.mark.parametrize(
    "changes",
    [
        {"version": "20.04"},
        {"distribution": "rhel", "version": "1"},
        {"distribution": "arch", "version": ""},
        {"machine": "ppc64le"},
    ],
)
def test_another_system_is_refused_by_name(changes):
    host = bare(system=system(**changes))
    assert all(value in problems(wanted(), host)["system.supported"].found for value in changes.values())
    assert judge(wanted(), host, ROLE).refused


def test_an_unattended_upgrade_is_named_as_a_mismatch_that_a_reboot_fixes():
    host = server(
        nvidia_smi=MISMATCH,
        driver_files=driver_files(loaded="580.95.05"),
        kernels=kernels({KERNEL: kernel(module_written=BOOT + 5)}),
    )
    finding = the_one(wanted(), host)
    assert (finding.id, finding.status, finding.remedy) == ("driver.loaded", "pending", "Reboot the host.")
    assert "580.95.05" in finding.found


def test_a_module_that_a_reboot_did_not_load_asks_for_no_second_one():
    host = server(nvidia_smi=NOT_LOADED, driver_files=driver_files(loaded=None))
    assert (the_one(wanted(), host).id, the_one(wanted(), host).status) == ("driver.loaded", "blocked")


def test_the_hold_covers_the_whole_set_and_one_made_by_hand_counts():
    assert the_one(wanted(), server(files={})).id == "driver.hold"
    assert problems(wanted(), server(files={}, packages=driver_packages(held=True))) == {}
    all_but_one = [*driver_packages(held=True), package("libnvidia-gl-580")]
    assert the_one(wanted(), server(files={}, packages=all_but_one)).id == "driver.hold"


def test_headers_are_installed_or_a_kernel_is_named_before_the_driver_is_touched():
    assert f"linux-headers-{KERNEL}" in transaction(wanted(), bare(), OFFERS).install
    others = [
        Offer(f"linux-headers-{name}", "1", False)
        for name in ("6.8.0-90-generic", NEWER_KERNEL, "6.8.0-200-aws")
    ]
    with pytest.raises(UserError, match=f"Install and boot kernel {NEWER_KERNEL}"):
        transaction(wanted(), bare(), OFFERS[1:] + others)


def test_the_kernel_that_boots_next_must_have_a_module():
    unbuilt = {NEWER_KERNEL: kernel(module_written=None)}
    finding = the_one(wanted(), server(kernels=kernels(unbuilt)))
    assert (finding.id, finding.status) == ("driver.next_kernel", "drift")
    build = plan_for("nvidia_driver", wanted(), server(kernels=kernels(unbuilt)))["dkms"]
    assert build == {"module": "nvidia", "version": DRIVER, "kernel": NEWER_KERNEL}
    assert (
        problems(
            wanted(), server(kernels=kernels(unbuilt, boot_default=f'"Advanced>Ubuntu, with Linux {KERNEL}"'))
        )
        == {}
    )


@pytest.mark.parametrize(
    ("device", "variables", "module", "version"),
    [
        ("0x2330", {}, "nvidia-dkms-open", "620.70.06"),
        ("0x2330", {"nvidia_driver_version": "580"}, "nvidia-dkms-580-open", DRIVER),
        ("0x2330", {"nvidia_driver_module": "proprietary"}, "nvidia-dkms", "595.71.05"),
        ("0x1db1", {}, "nvidia-dkms-580", DRIVER),
        ("0x2901", {"nvidia_driver_version": "570.172.08"}, "nvidia-dkms-570-open", "570.172.08"),
    ],
)
def test_branch_and_module_follow_the_pci_ids_and_what_is_on_offer(device, variables, module, version):
    assert (
        transaction(wanted(**variables), bare(pci=[gpu(device)]), OFFERS).install[module]
        == f"{version}-0ubuntu1"
    )


def test_a_version_that_is_not_on_offer_gets_the_list():
    with pytest.raises(UserError, match=f"The repository has 570.172.08, 580.95.05, {DRIVER}, 595.71.05"):
        transaction(wanted(nvidia_driver_version="580.65.06"), bare(), OFFERS)


@pytest.mark.parametrize(
    ("devices", "variables", "found", "remedy"),
    [
        (["0x1db1"], {"nvidia_driver_version": "595"}, "the last driver for a Volta GPU is 580", '"580"'),
        (["0x1db1"], {"nvidia_driver_module": "open"}, "needs the proprietary module", "unset"),
        (["0x2901"], {"nvidia_driver_module": "proprietary"}, "needs the open module", "unset"),
        (
            ["0x2901"],
            {"nvidia_driver_version": "535"},
            "the first driver for a Blackwell GPU is 570",
            "unset",
        ),
        (["0x1b80", "0x2901"], {}, "a Pascal GPU needs the proprietary module", "unset"),
        (["0x2330"], {"nvidia_driver_module": "proprietary", "nvidia_driver_version": "620"}, "610", "610"),
        (
            ["0x2330"],
            {"nvidia_driver_module_options": ["a=1\ninstall nvidia sh"]},
            "install nvidia",
            "Correct",
        ),
    ],
)
def test_a_driver_that_would_find_no_gpu_is_refused(devices, variables, found, remedy):
    host = bare(pci=list(map(gpu, devices)))
    finding = problems(wanted(**variables), host)["driver.compatible"]
    assert found in finding.found
    assert remedy in finding.remedy
    assert judge(wanted(**variables), host, ROLE).repairs == {}


def test_a_gpu_on_the_bus_that_nvidia_smi_lacks_is_named_unless_it_is_passed_through():
    desired = wanted(debuglab_profile="server", gpu_mode_managed=False)
    assert "0000:64:00.0" in the_one(desired, server(pci=[gpu(), gpu(bus_id="0000:64:00.0")])).found
    assert problems(desired, server(pci=[gpu(), gpu(bus_id="0000:64:00.0", driver="vfio-pci")])) == {}


def test_a_stale_key_is_replaced_and_a_doubled_source_is_named():
    stale = the_one(wanted(), server(repositories=[REPOSITORY | {"fingerprints": ["F60F4B3D7FA2AF80"]}]))
    assert (stale.id, stale.status) == ("driver.repository", "drift")
    assert "stale key 7FA2AF80" in stale.found
    doubled = the_one(
        wanted(), server(repositories=[REPOSITORY, REPOSITORY | {"file": "/etc/apt/sources.list"}])
    )
    assert (doubled.id, doubled.status) == ("repository.unambiguous", "blocked")
    assert f"{REPOSITORY['file']} and /etc/apt/sources.list" in doubled.found


@pytest.mark.parametrize(
    "mirror", ["https://me:secret@mirror.example.org/cuda", "https://example.org/a b", "example.org"]
)
def test_a_mirror_that_is_no_plain_url_is_refused_and_not_repeated(mirror):
    findings = not_ok(wanted(debuglab_nvidia_mirror=mirror), server())
    assert findings["repository.unambiguous"].status == "blocked"
    assert mirror not in str(findings)


def test_fabric_manager_has_the_drivers_version():
    host = server(
        pci=[gpu(), NVSWITCH], packages=[*driver_packages(), package("nvidia-fabricmanager", "595.71.05")]
    )
    assert the_one(wanted(), host).found == f"nvidia-fabricmanager is 595.71.05, and the driver {DRIVER}"
    assert transaction(wanted(), host, OFFERS).install["nvidia-fabricmanager"] == f"{DRIVER}-0ubuntu1"


def test_fabric_manager_from_620_and_behind_an_adapter():
    apart = [
        Offer(name, "2.0.0-1", True) for name in ("nvidia-fabricmanager-direct", "nvlsm", "infiniband-diags")
    ]
    host = bare(pci=[gpu("0x2901")], fabric={"managed_switch": True, "running": False, "has_umad": True})
    assert {"libnvidia-fmdrv", *(offer.name for offer in apart)} <= set(
        transaction(wanted(), host, OFFERS + apart).install
    )


def test_the_controller_is_never_rebooted():
    host = server(
        nvidia_smi=MISMATCH,
        driver_files=driver_files(loaded="580.95.05"),
        kernels=kernels({KERNEL: kernel(module_written=BOOT + 5)}),
    )
    assert judge(wanted(debuglab_reboot="always"), host, ROLE).reboot_for
    judgement = judge(wanted(is_controller=True, debuglab_reboot="always"), host, ROLE)
    assert not judgement.reboot_for
    assert judgement.obstacles["reboot"][0].status == "pending"


@pytest.mark.parametrize(("enrolled", "runs"), [(True, True), (False, False), (None, False)])
def test_secure_boot_without_an_enrolled_key_keeps_the_working_driver(enrolled, runs):
    host = server(secure_boot={"enabled": True, "certificate": "/var/lib/dkms/mok.pub", "enrolled": enrolled})
    judgement = judge(wanted(nvidia_driver_version="595"), host, ROLE)
    assert ("nvidia_driver" in judgement.repairs) == runs
    if enrolled is False:
        assert "mokutil --import /var/lib/dkms/mok.pub" in judgement.obstacles["nvidia_driver"][0].remedy
    assert problems(wanted(), host, ROLE) == {}


def test_a_mixed_set_is_moved_in_one_transaction():
    host = server(packages=[*driver_packages(), package("libnvidia-gl-570", "570.172.08")])
    assert the_one(wanted(), host).found == f"a mixed set: {DRIVER}, but libnvidia-gl-570 570.172.08"
    change = transaction(wanted(nvidia_driver_version="595"), host, OFFERS)
    names = ("libnvidia-compute", "nvidia-dkms-open", "nvidia-kernel-common", "libnvidia-gl")
    assert change.install == dict.fromkeys(names, "595.71.05-0ubuntu1")
    assert change.remove == [
        "libnvidia-compute-580",
        "libnvidia-gl-570",
        "nvidia-dkms-580-open",
        "nvidia-kernel-common-580",
    ]
    assert not change.record


def test_packages_that_only_share_the_name_are_no_part_of_the_set():
    others = [
        package("nvidia-container-toolkit", "1.17.8"),
        package("nvidia-settings", "510.47.03", in_nvidia_index=False),
    ]
    assert (
        problems(
            wanted(),
            server(packages=[*driver_packages(), *others, package("nvidia-driver-pinning-580", "580.1")]),
        )
        == {}
    )


@pytest.mark.parametrize(
    ("probes", "found", "remedy"),
    [
        ({"packages": [], "driver_files": driver_files(runfile=True)}, "runfile", "nvidia-uninstall"),
        (
            {"packages": [*driver_packages(), package("nvidia-utils-580", in_nvidia_index=False)]},
            "distribution: nvidia-utils-580",
            "apt-get purge nvidia-utils-580",
        ),
    ],
)
def test_a_driver_from_elsewhere_is_named_and_not_installed_over(probes, found, remedy):
    desired = wanted(nvidia_driver_version="595")
    finding = problems(desired, server(**probes))["driver.source"]
    assert found in finding.found
    assert remedy in finding.remedy
    assert judge(desired, server(**probes), ROLE).repairs == {}


def test_ubuntus_archive_keeps_its_prebuilt_module_and_gets_its_components():
    names = ("libnvidia-compute-580-server", "nvidia-utils-580-server")
    packages = [package(name, in_nvidia_index=None) for name in names]
    packages.append(package(f"linux-modules-nvidia-580-server-open-{KERNEL}", "6.8.0"))
    archive = {
        "file": "/etc/apt/sources.list",
        "url": "http://mirror.example.org/ubuntu",
        "key": "",
        "suite": "noble",
    }
    host = server(
        system=system(codename="noble"),
        packages=[row | {"held": True} for row in packages],
        files={},
        repositories=[archive | {"components": ["main", "restricted"]}],
    )
    assert the_one(wanted(), host).id == "driver.repository"
    assert [text.splitlines()[-1] for text in sources(wanted(), host).files.values()] == [
        f"deb {archive['url']} noble multiverse"
    ]


def test_dkms_comes_from_epel_or_its_lack_is_named():
    release = "5.14.0-570.el9.x86_64"
    host = bare(
        system=system(distribution="rocky", version="9.6"),
        kernels=kernels(running=release) | {"installed": {release: kernel(False, None)}},
    )
    offers = [
        Offer(name, f"3:{DRIVER}-1.el9", True)
        for name in ("nvidia-driver-cuda", "nvidia-driver-cuda-libs", "kmod-nvidia-open-dkms")
    ]
    offers.append(Offer("kernel-devel", "5.14.0-570.el9", False))
    install = transaction(wanted(), host, [*offers, Offer("epel-release", "9-7", False)]).install
    assert {"epel-release", "kernel-devel-5.14.0-570.el9"} <= set(install)
    with pytest.raises(UserError, match="Enable EPEL"):
        transaction(wanted(), host, offers)


@pytest.mark.parametrize("environment", ["jetson", "wsl", "container"])
def test_a_driver_that_belongs_to_another_is_left_alone(environment):
    host = bare(system=system(environment=environment), nvidia_smi=NO_SMI, pci=[])
    assert problems(wanted(), host, ROLE) == {}
    assert plan_for("nvidia_driver", wanted(), host) is None


def test_a_linux_driver_inside_wsl_is_named():
    finding = the_one(wanted(), server(system=system(environment="wsl")))
    assert finding.id == "driver.left_alone"
    assert "apt-get purge libnvidia-compute-580" in finding.remedy


def test_every_row_of_the_linux_tables_has_a_source():
    systems, names = load_table("linux_systems"), load_table("linux_packages")
    for table, rows in (
        (systems, systems["systems"]),
        (names, [*names["drivers"], *names["toolkits"].values()]),
    ):
        assert all(row["source"] and set(row["source"]) <= set(table["sources"]) for row in rows)
