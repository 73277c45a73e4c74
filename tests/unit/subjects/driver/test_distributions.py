"""The driver as distributions and other repositories really package it."""

import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.transaction import Transaction
from ansible_collections.debuglab.cuda.plugins.plugin_utils.rebuild.roots import roots_of
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.driver.driver_hold import (
    PIN_FILE,
    hold_files,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, plan_for
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.repositories.sources import (
    Sources,
    sources,
)

from tests.hosts import system
from tests.linux_hosts import (
    BOOT,
    DRIVER,
    KERNEL,
    NVSWITCH,
    PIN,
    bare,
    driver_files,
    driver_packages,
    gpu,
    kernel,
    kernels,
    modprobe_line,
    nvidia_offers,
    package,
    problems,
    server,
    transaction,
    wanted,
)

ROLE = ["nvidia_driver"]
SECURE_BOOT = {"enabled": True, "certificate": None, "enrolled": False}
NEXT_KERNEL = "6.8.0-100-generic"
EL_KERNEL = "5.14.0-570.el9"
EL_DRIVER = [
    Offer(name, f"3:{DRIVER}-1.el9", True)
    for name in ("nvidia-driver-cuda", "nvidia-driver-cuda-libs", "kmod-nvidia-open-dkms")
]


def of_archive(**versions):
    return [Offer(name, version, False) for name, version in versions.items()]


def bare_el(release, distribution="rocky"):
    installed = kernels(running=release) | {"installed": {release: kernel(False, None)}}
    return bare(system=system(distribution=distribution, version="9.6"), kernels=installed)


def test_dkms_gets_the_matched_headers_of_a_kernel_that_is_there_or_is_refused():
    host, newer = bare_el(f"{EL_KERNEL}.x86_64"), Offer("kernel-devel-matched", "5.14.0-611.el9", False)
    offers = [*EL_DRIVER, *of_archive(**{"dkms": "3.1.8-1", "kernel-devel": EL_KERNEL}), newer]
    own = Offer("kernel-devel-matched", EL_KERNEL, False)
    assert f"kernel-devel-matched-{EL_KERNEL}" in transaction(wanted(), host, [*offers, own]).install
    with pytest.raises(UserError, match=r"Install and boot kernel 5\.14\.0-611"):
        transaction(wanted(), host, offers)


def test_a_lock_has_the_matched_headers_although_it_is_solved_without_a_kernel():
    installed = [{"name": name, "version": EL_KERNEL} for name in ("kernel-devel", "kernel-devel-matched")]
    host = server(system=system(distribution="rocky", version="9.6"), packages=installed)
    assert "kernel-devel-matched" in roots_of(wanted(), host, "nvidia_driver", Transaction(), Sources())


def test_an_archive_that_cannot_be_read_is_not_taken_for_missing_headers_alone():
    with pytest.raises(UserError, match="reaches the repositories"):
        transaction(wanted(), bare(), [offer for offer in nvidia_offers(DRIVER) if offer.nvidia])


def test_oracle_has_its_own_kernel_and_its_own_epel():
    version = "5.15.0-300.163.18.el9uek"
    offers = EL_DRIVER + of_archive(**{"kernel-uek-devel": version, "oracle-epel-release-el9": "1.0-1"})
    install = transaction(wanted(), bare_el(f"{version}.x86_64", "ol"), offers).install
    assert {f"kernel-uek-devel-{version}", "oracle-epel-release-el9"} <= set(install)


def test_the_kernels_own_compiler_is_installed_with_the_driver_and_for_a_later_kernel():
    lacking = kernel(module_written=None) | {"missing_compiler": "x86_64-linux-gnu-gcc-12"}
    offers = nvidia_offers(DRIVER) + of_archive(**{"gcc-12": "12.3.0-1", "gcc-13": "13.1.0-1"})
    for host in (bare(kernels=kernels({KERNEL: lacking})), server(kernels=kernels({NEXT_KERNEL: lacking}))):
        assert [name for name in transaction(wanted(), host, offers).install if "gcc" in name] == ["gcc-12"]


def on_620(*more):
    names = ("libnvidia-compute", "nvidia-dkms-open", "nvidia-kernel-common")
    return server(
        pci=[gpu(), NVSWITCH],
        packages=[*(package(name, "620.70.06") for name in names), *more],
        driver_files=driver_files("620.70.06", "620.70.06"),
    )


def test_the_fabric_manager_of_620_is_known_and_held():
    host = on_620(package("libnvidia-fmdrv1", "620.70.06"), package("nvidia-fabricmanager-direct", "2.0.0"))
    assert "libnvidia-fmdrv" not in str(problems(wanted(), host))
    pin = hold_files(wanted(), host)[PIN_FILE]
    assert "Package: nvidia-fabricmanager-direct\nPin: version 2.0.0-0ubuntu1" in pin


def test_a_repair_never_takes_a_sound_driver_down_or_to_another_branch():
    for variables in ({}, {"nvidia_driver_version": "620"}):
        with pytest.raises(UserError, match=r"no driver 620\.70\.06"):
            transaction(wanted(**variables), on_620(), nvidia_offers("595.71.05", "620.10.01", "625.10"))
    install = transaction(wanted(), on_620(), nvidia_offers("595.71.05", "620.80.01")).install
    assert install["libnvidia-compute"].startswith("620.80.01")


def test_a_package_that_the_library_has_taken_over_is_left_out():
    build = "570.172.08-0ubuntu1"
    offers = [*nvidia_offers("570.172.08"), Offer("nvidia-utils-570", build, True)]
    assert "nvidia-utils-570" in transaction(wanted(), bare(), offers).install
    offers.append(Offer("libnvidia-compute-570", build, True, ["nvidia-utils-570"]))
    assert "nvidia-utils-570" not in transaction(wanted(), bare(), offers).install


def test_a_pin_for_the_native_architecture_alone_is_written_anew():
    native = {PIN_FILE: {**PIN[PIN_FILE], "text": PIN[PIN_FILE]["text"].replace(":any", "")}}
    assert problems(wanted(), server(files=native)).keys() == {"driver.hold"}


def test_nova_is_blacklisted_where_the_next_kernel_has_it():
    has_nova, file = kernels({KERNEL: kernel() | {"has_nova": True}}), "/etc/modprobe.d/debuglab-nova.conf"
    assert problems(wanted(), server(kernels=has_nova))["driver.nouveau"].expected == "nova_core blacklisted"
    assert file in str(plan_for("nvidia_driver", wanted(), server(kernels=has_nova))["files"])
    assert file not in str(plan_for("nvidia_driver", wanted(), bare())["files"])
    banned = [modprobe_line("blacklist nouveau"), modprobe_line("blacklist nova-core", written=BOOT + 1)]
    probes = {"kernels": has_nova, "driver_files": driver_files(modprobe=banned)}
    assert problems(wanted(), server(**probes)) == {}
    taken = problems(wanted(), server(**probes, pci=[gpu(driver="NovaCore")]))["driver.loaded"]
    assert (taken.status, taken.found) == ("pending", "nova_core has the GPUs")


def test_nvlink_5_gets_the_module_that_its_fabric_manager_needs():
    names = ("nvidia-fabricmanager", "nvlsm", "infiniband-diags")
    packages = [*driver_packages(), package(names[0]), *(package(name, "1.0") for name in names[1:])]
    for has_umad in (False, True):
        fabric = {"managed_switch": True, "running": has_umad, "has_umad": has_umad}
        plan = plan_for("nvidia_driver", wanted(), server(packages=packages, fabric=fabric))
        assert ("ib_umad" in plan["load"]) == ("modules-load.d" in str(plan["files"])) == (not has_umad)


def signed(**probes):
    rows = [package(name, in_nvidia_index=False) for name in ("libnvidia-compute-580", "nvidia-utils-580")]
    of_kernel = ("linux-image-generic", *(f"linux-modules-nvidia-580-open-{k}" for k in ("generic", KERNEL)))
    rows += [{"name": name, "version": "6.8.0-50.51"} for name in of_kernel]
    return server(packages=rows, repositories=[], secure_boot=SECURE_BOOT, **probes)


def signed_offers(driver, modules="6.8.0-100.101+1"):
    branch = driver[:3]
    names = (f"{name}-{branch}" for name in ("libnvidia-compute", "nvidia-utils", "nvidia-kernel-common"))
    offers = [Offer(name, f"{driver}-0ubuntu1", False) for name in (*names, f"nvidia-dkms-{branch}-open")]
    offers += [
        Offer(f"linux-modules-nvidia-{branch}-open-{k}", modules, False) for k in ("generic", NEXT_KERNEL)
    ]
    return [*offers, Offer("linux-image-generic", "6.8.0-100.101", False)]


def test_signed_modules_move_with_their_kernel_under_secure_boot():
    desired = wanted(nvidia_driver_version="595")
    assert "nvidia_driver" in judge(desired, signed(), ROLE).repairs
    change = transaction(desired, signed(), signed_offers("595.71.05"))
    assert not any("dkms" in name for name in change.install)
    assert change.install["linux-modules-nvidia-595-open-generic"] == "6.8.0-100.101+1"
    assert change.install["linux-image-generic"] == "6.8.0-100.101"
    assert f"linux-modules-nvidia-580-open-{KERNEL}" in change.remove
    with pytest.raises(UserError, match="with a prebuilt module for the host's kernel"):
        transaction(desired, signed(), signed_offers("595.71.05", modules="6.8.0-31.31"))


def test_a_kernel_that_came_without_its_signed_module_gets_it_or_the_driver_for_it_is_named():
    host = signed(kernels=kernels({NEXT_KERNEL: kernel(False, None)}))
    assert problems(wanted(), host, ROLE)["driver.next_kernel"].status == "drift"
    install = transaction(wanted(), host, signed_offers(DRIVER)).install
    assert list(install) == [f"linux-modules-nvidia-580-open-{NEXT_KERNEL}"]
    with pytest.raises(UserError, match=r'nvidia_driver_version: "580\.200\.01"'):
        transaction(wanted(), host, signed_offers("580.200.01"))


@pytest.mark.parametrize(
    ("theirs", "nvidias"),
    [
        (["akmod-nvidia", f"kmod-nvidia-{EL_KERNEL}.x86_64", "xorg-x11-drv-nvidia-cuda"], []),
        (["kmod-nvidia-open", "nvidia-x11-drv-libs"], []),
        (["nvidia-open-kmod", "kmod-nvidia-open"], ["nvidia-driver-cuda", "nvidia-driver-cuda-libs"]),
    ],
    ids=["RPM Fusion", "ELRepo", "AlmaLinux"],
)
def test_a_driver_from_another_source_is_audited_as_it_is(theirs, nvidias):
    keys = dict.fromkeys(theirs, "0123456789ABCDEF") | dict.fromkeys(nvidias, "9CD0A493D42D0685")
    rows = [{"name": name, "version": f"3:{DRIVER}-1.el9", "key": key} for name, key in keys.items()]
    host = server(system=system(distribution="almalinux", version="9.6"), packages=rows, files={})
    desired = wanted(nvidia_driver_hold=False)
    assert (
        set(problems(desired, host, ROLE)) <= {"driver.repository"} and not judge(desired, host, ROLE).refused
    )
    if not nvidias:
        assert judge(wanted(nvidia_driver_version="595"), host, ROLE).refused


def test_a_realtime_kernel_is_refused_where_the_package_would_fail_on_it():
    realtime = kernel(False, None) | {"is_unvouched_realtime": True}
    with pytest.raises(UserError, match="IGNORE_PREEMPT_RT_PRESENCE=1"):
        transaction(wanted(), bare(kernels=kernels({KERNEL: realtime})), nvidia_offers(DRIVER))
    release = f"{EL_KERNEL}.x86_64+rt"
    host = bare(
        system=system(distribution="rocky", version="9.6"),
        kernels=kernels(running=release) | {"installed": {release: realtime}},
    )
    offers = EL_DRIVER + of_archive(**{"dkms": "3.1.8-1", "kernel-rt-devel": EL_KERNEL})
    assert f"kernel-rt-devel-{EL_KERNEL}" in transaction(wanted(), host, offers).install


def test_nvidias_driver_on_debian_comes_with_contrib_whose_lack_is_no_fault():
    archive = {"file": "/etc/apt/sources.list", "url": "http://mirror.example.org/debian", "key": ""}
    debian = system(distribution="debian", version="12", codename="bookworm")
    host = bare(system=debian, repositories=[archive | {"suite": "bookworm", "components": ["main"]}])
    found = sources(wanted(), host)
    assert f"deb {archive['url']} bookworm contrib\n" in "".join(found.files.values())
    assert not any("components" in fault for fault in found.faults)
