import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.unit_text import unit_evidence
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.driver.kernel_hold import kernel_packages
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.driver.server_services import (
    packages_for,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import plan_for, survey_request

from tests import hosts
from tests.linux_hosts import (
    DRIVER,
    PIN,
    driver_files,
    driver_packages,
    gpu,
    package,
    problems,
    server,
    transaction,
    wanted,
)

LINK = "/etc/systemd/system/multi-user.target.wants/nvidia-dcgm.service"


def with_dcgm(enabled="enabled", running=True, text="[Service]", **probes):
    unit = {"enabled": enabled, "active": running, **unit_evidence(text, {})}
    services = {"running": {"nv-hostengine": running, "nvidia-imex": False}, "has_imex_nodes": True}
    services |= {"peermem_loaded": False, "peermem_listed": False}
    return server(units={"nvidia-dcgm.service": unit}, services=services, **probes)


def test_nothing_is_surveyed_unless_it_is_asked_for():
    arguments = survey_request(wanted(), "linux")[1]
    assert "services" in arguments["skip"] and "nvidia-dcgm.service" not in arguments["units"]


def test_a_stopped_service_is_started_and_one_that_somebody_else_enabled_stays_enabled():
    asked, stopped = wanted(nvidia_driver_dcgm=True), with_dcgm(running=False)
    assert problems(asked, stopped)["driver.dcgm"].found == "it is not running"
    assert plan_for("nvidia_driver", asked, stopped)["start"] == ["nvidia-dcgm.service"]
    theirs = with_dcgm(files=PIN | {LINK: {"link": "/usr/lib/systemd/system/nvidia-dcgm.service"}})
    assert plan_for("nvidia_driver", asked, theirs)["files"] is None
    assert (
        LINK
        not in plan_for("nvidia_driver", wanted(nvidia_driver_state="absent"), theirs)["files"]["removals"]
    )


def test_a_service_that_we_enabled_is_disabled_once_it_is_not_asked_for():
    written = plan_for("nvidia_driver", wanted(nvidia_driver_dcgm=True), with_dcgm("disabled"))["files"]
    files = {row["path"]: {"text": row["text"]} for row in written["texts"]}
    files |= {row["path"]: {"link": row["target"]} for row in written["links"]}
    host = with_dcgm(files=PIN | files)
    assert problems(wanted(nvidia_driver_dcgm=True), host) == {}
    assert list(problems(wanted(), host)) == ["driver.dcgm"]
    assert set(plan_for("nvidia_driver", wanted(), host)["files"]["removals"]) == set(files) > {LINK}


@pytest.mark.parametrize(("driver", "major"), [("570.172.08", 12), (DRIVER, 13)])
def test_dcgm_and_imex_follow_the_driver(driver, major):
    host = with_dcgm(
        "not-found", False, "", packages=driver_packages(driver), driver_files=driver_files(driver, driver)
    )
    offers = [Offer(f"datacenter-gpu-manager-4-cuda{n}", "1:4.4.1-1", True) for n in (11, 12, 13)]
    offers += [Offer("nvidia-imex", f"{version}-1", True) for version in (driver, "590.48.01")]
    asked = wanted(nvidia_driver_dcgm=True, nvidia_driver_imex=True)
    expected = {f"datacenter-gpu-manager-4-cuda{major}": "", "nvidia-imex": f"{driver}-1"}
    assert transaction(asked, host, offers).install == expected
    with pytest.raises(UserError, match="unset nvidia_driver_imex"):
        transaction(asked, host, offers[:3])


def test_peermem_is_loaded_now_and_at_boot():
    plan = plan_for("nvidia_driver", wanted(nvidia_driver_peermem=True), with_dcgm())
    assert plan["load"] == ["nvidia-peermem"] and plan["files"]["texts"][0]["text"].endswith(
        "\nnvidia-peermem\n"
    )


def test_the_kernels_hold_is_on_what_would_bring_a_new_one():
    held = ["linux-generic-hwe-24.04", "linux-headers-generic-hwe-24.04", "linux-image-generic-hwe-24.04"]
    others = [
        "linux-image-6.8.0-50-generic",
        "linux-headers-6.8.0-50",
        "linux-firmware",
        "linux-tools-common",
    ]
    host = server(packages=[package(name, "6.8.0") for name in held + others])
    assert sorted(p.name for p in kernel_packages(wanted(nvidia_driver_hold_kernel=True), host)) == held
    assert kernel_packages(wanted(), host) == []


def test_dcgm_with_its_profiling_module_is_named_where_people_profile():
    host = hosts.host(dcgm={"profiling": ["nv-hostengine (pid 9)"]})
    finding = hosts.not_ok(hosts.desired(), host)["proof.counters_free"]
    assert finding.status == "unknown" and "pid 9" in finding.found and "--pause" in finding.remedy
    assert "proof.counters_free" not in hosts.not_ok(hosts.desired(), hosts.host(dcgm={"profiling": []}))


def test_a_v100_also_gets_the_dcgm_of_cuda_12():
    host = with_dcgm("not-found", False, "", pci=[gpu("0x1db4")])
    offers = [Offer(f"datacenter-gpu-manager-4-cuda{n}", "1:4.4.1-1", True) for n in (11, 12, 13)]
    packages = packages_for(wanted(nvidia_driver_dcgm=True), host, Version.parse(DRIVER), offers)
    assert list(packages) == [offer.name for offer in offers[1:]]


@pytest.mark.parametrize(
    ("on_offer", "chosen"), [(["1:4.4.1-1", "1:4.5.0-1"], "1:4.4.1-1"), (["1:4.5.0-1"], "")]
)
def test_a_driver_of_a_new_cuda_release_brings_dcgms_package_for_it(on_offer, chosen):
    dcgm = [
        {"name": f"datacenter-gpu-manager-4-{part}", "version": "1:4.4.1-1"} for part in ("core", "cuda12")
    ]
    host, asked = with_dcgm(packages=driver_packages("570.172.08") + dcgm), wanted(nvidia_driver_dcgm=True)
    offers = [Offer(f"datacenter-gpu-manager-4-cuda{n}", build, True) for n in (12, 13) for build in on_offer]
    new = Version.parse(DRIVER)
    assert packages_for(asked, host, new, offers) == {"datacenter-gpu-manager-4-cuda13": chosen}
    assert packages_for(asked, host, Version.parse("570.172.08"), offers) == {}
    assert packages_for(wanted(), host, new, offers) == {}
