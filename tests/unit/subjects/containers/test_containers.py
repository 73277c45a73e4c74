import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.unit_text import unit_evidence
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.containers import cdi, toolkit
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import (
    judge,
    plan_for,
    survey_request,
)
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.scope import for_host

from tests.hosts import UUID, activity, desired, job, smi, system
from tests.linux_hosts import DRIVER, bare, driver_packages, only, package, problems, server, transaction

PROGRAMS = ("nvidia-ctk", "nvidia-container-runtime", "nvidia-container-runtime-hook")
OFFERS = [
    Offer(name, f"{version}-1", True) for name in toolkit.NAMES for version in ("1.9.0", "1.17.8", "1.19.1")
]


def asking(*runtimes, **variables):
    return only("gpu_containers", gpu_containers_runtimes=list(runtimes), **variables)


def unit(enabled="enabled", text="[Service]"):
    return {"enabled": enabled, "active": True, **unit_evidence(text, {})}


def by_hand(spec=None, programs=PROGRAMS, **probes):
    """A host that somebody set up from NVIDIA's guide."""
    sound = {"file": cdi.SPEC, "is_public": True, "version": "0.5.0", "names": ["0", UUID, "all"]}
    sound |= {"driver": DRIVER, "missing": [], "renumbered": []}
    found = {
        "packages": driver_packages() + [package(name, "1.17.8", held=True) for name in toolkit.NAMES],
        "container_toolkit": {"programs": programs, "specs": [sound | (spec or {})]},
        "docker": {"installed": True, "configured": True, "loaded": True},
        "containerd": {"installed": True, "configured": True},
        "podman": {"installed": True, "version": "podman version 4.9.3"},
        "units": {cdi.NVIDIAS_SERVICE.name: unit()},
    }
    return server(**found | probes)


def statuses(wanted, host, changing=()):
    return {id: str(finding.status) for id, finding in problems(wanted, host, changing).items()}


def test_it_is_off_until_a_runtime_is_named():
    assert not desired(debuglab_profile="debug_host").manages("gpu_containers")
    assert {"docker", "container_toolkit"} <= set(survey_request(desired(), "linux")[1]["skip"])
    assert desired(gpu_containers_runtimes="Docker, podman")["gpu_containers_runtimes"] == [
        "docker",
        "podman",
    ]
    assert desired(gpu_containers_runtimes="docker").manages("gpu_containers")


@pytest.mark.parametrize(
    "host", [by_hand(), by_hand({"file": "/etc/cdi/nvidia.yaml", "names": ["0", "all"]}, units={})]
)
def test_a_host_that_was_set_up_by_hand_is_left_as_it_is(host):
    wanted = asking("docker", "containerd", "podman")
    assert statuses(wanted, host) == {}
    assert not any(plan_for("gpu_containers", wanted, host).values())


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"driver": "570.172.08"}, "is for driver 570.172.08"),
        ({"missing": ["/dev/nvidia1"]}, "names /dev/nvidia1"),
        ({"renumbered": ["/dev/nvidia-uvm"]}, "old device number"),
        ({"names": ["0", "GPU-other", "all"]}, "other GPUs"),
        ({"names": ["0", "1", "all"]}, "other GPUs"),
        ({"version": "0.7.0"}, "Podman 4.9.3 can't read"),
        ({"is_public": False}, "ordinary users"),
    ],
)
def test_a_stale_spec_is_renewed_now_and_at_every_boot(spec, said):
    wanted, host = asking("podman"), by_hand(spec)
    assert (
        list(problems(wanted, host)) == ["containers.cdi"]
        and said in problems(wanted, host)["containers.cdi"].found
    )
    plan = plan_for("gpu_containers", wanted, host)
    assert plan["renew_spec"] and [row["path"] for row in plan["files"]["texts"]] == [cdi.SERVICE.path]


def test_nvidias_own_service_does_not_serve_beside_our_mig_instances():
    wanted = asking("podman", gpu_mode_managed=True, gpu_mode_mig=["7g.80gb"])
    assert statuses(wanted, by_hand())["containers.cdi_at_boot"] == "drift"


@pytest.mark.parametrize(
    ("name", "probes", "expected"),
    [
        ("docker", {"docker": {"installed": False}}, {"containers.engines": "blocked"}),
        (
            "docker",
            {"docker": {"installed": True, "configured": True, "loaded": False}},
            {"containers.docker": "drift"},
        ),
        (
            "docker",
            {"docker": {"installed": True, "configured": True, "lacks_program": True}},
            {"containers.docker": "blocked"},
        ),
        (
            "podman",
            {"podman": {"installed": True, "version": "podman version 3.4.4"}},
            {"containers.engines": "blocked"},
        ),
        (
            "containerd",
            {"containerd": {"installed": True, "configured": True, "loaded": False, "may_restart": False}},
            {"containers.containerd": "blocked"},
        ),
    ],
)
def test_an_engine_is_judged_by_what_it_runs_with(name, probes, expected):
    assert statuses(asking(name), by_hand(**probes)) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--add-runtime=nvidia=/usr/bin/nvidia-container-runtime", {}),
        ("--add-runtime kata=/opt/kata", {"containers.engines": "blocked"}),
        ("--config-file /srv/docker.json", {"containers.engines": "blocked"}),
        ("--config-file=/etc/docker/daemon.json", {"containers.docker": "drift"}),
    ],
)
def test_daemon_json_is_not_written_where_dockers_flags_would_clash_with_it(flags, expected):
    units = {
        cdi.NVIDIAS_SERVICE.name: unit(),
        "docker.service": unit(text=f"ExecStart=/usr/bin/dockerd {flags}"),
    }
    assert statuses(asking("docker"), by_hand(docker={"installed": True}, units=units)) == expected


@pytest.mark.parametrize(
    ("host", "asked", "version", "is_ours"),
    [
        (by_hand(programs=[], packages=[]), None, "1.19.1-1", True),
        (by_hand(programs=[], packages=[]), "1.9", "1.9.0-1", True),
        (by_hand(programs=["nvidia-ctk"]), None, "1.17.8-1", False),
        (by_hand(), "1.19", "1.19.1-1", False),
    ],
)
def test_all_four_packages_get_one_version(host, asked, version, is_ours):
    chosen = transaction(asking("docker", gpu_containers_version=asked), host, OFFERS, "gpu_containers")
    assert (chosen.install, chosen.record) == (dict.fromkeys(toolkit.NAMES, version), is_ours)


def test_a_version_that_is_not_on_offer_is_refused_with_those_that_are():
    with pytest.raises(UserError, match=r"1\.17\.8-1, 1\.19\.1-1"):
        transaction(asking("docker", gpu_containers_version="2"), by_hand(), OFFERS, "gpu_containers")


def test_a_new_spec_waits_for_nobody_and_a_new_toolkit_for_jobs_and_containers():
    container = activity(gpu_containers=[{"name": "jupyter", "pid": 7, "user": "alice"}])
    for in_use in ({"nvidia_smi": smi(job())}, {"activity": container}):
        assert judge(asking("podman"), by_hand({"is_public": False}, **in_use), ["gpu_containers"]).repairs
        newer = judge(asking("podman", gpu_containers_version="1.19"), by_hand(**in_use), ["gpu_containers"])
        assert (newer.repairs, newer.deferred) == ({}, ["gpu_containers"])


@pytest.mark.parametrize(
    ("runtime", "image"), [("podman", "--privileged"), ("podman", "a b"), ("containerd", "cuda")]
)
def test_an_image_in_which_no_proof_can_run_is_refused_before_any_change(runtime, image):
    assert judge(asking(runtime, gpu_containers_proof_image=image), by_hand(), ["gpu_containers"]).refused


def test_the_gpu_operator_keeps_the_driver_the_modes_and_the_toolkit():
    wanted = desired(debuglab_profile="server", gpu_containers_runtimes=["containerd"])
    left = for_host(wanted, server(system=system(has_gpu_operator=True)))
    roles = ("nvidia_driver", "gpu_mode", "gpu_containers", "cuda_toolkit")
    assert [role for role in roles if left.manages(role)] == ["cuda_toolkit"]
    assert all(map(for_host(wanted, server()).manages, roles))


@pytest.mark.parametrize(
    ("variables", "has_driver", "is_ours"),
    [
        ({}, False, False),
        ({"nvidia_driver_managed": True}, False, True),
        ({"nvidia_driver_managed": True}, True, False),
    ],
)
def test_the_inventory_decides_where_the_gpu_operator_has_no_driver(variables, has_driver, is_ours):
    host = bare(system=system(has_gpu_operator=True, has_operators_driver=has_driver))
    wanted = for_host(desired(debuglab_profile="server", **variables), host)
    judgement = judge(wanted, host, ["nvidia_driver"])
    assert ("nvidia_driver" in judgement.repairs) == is_ours
    assert any("GPU Operator" in finding.found for finding in judgement.findings) != is_ours
