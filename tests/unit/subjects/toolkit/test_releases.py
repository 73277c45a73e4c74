import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils import toolkit_releases
from ansible_collections.debuglab.cuda.plugins.module_utils.modulefile_text import modulefile_evidence
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import (
    judge,
    plan_for,
    survey_request,
)

from tests.hosts import desired, folder, host, job, not_ok, smi, system, toolkit
from tests.linux_hosts import server, wanted

EXCLUSIVE = wanted(cuda_toolkit_managed=True, cuda_toolkit_source="packages", cuda_toolkit_exclusive=True)
UNUSED = {"packages": [], "needed_by": [], "users": []}
NO_MODULES = {"files": {}, "has_command": True, "loaded": {}}


def test_a_release_is_its_own_packages_and_none_that_keeps_the_driver(monkeypatch):
    own = ["cuda-nvcc-12-8", "cuda-toolkit-12-8-config-common", "libcublas-dev-12-8", "libnvjpeg-12-8"]
    others = ["cuda-12-8", "cuda-runtime-12-8", "cuda-compat-12-8", "cuda-drivers-580", "libcudnn9-cuda-12"]
    others += [
        "cuda-toolkit-12-config-common",
        "cuda-repo-debian12-12-8-local",
        "libnvidia-gl-580",
        "libcurl4",
    ]
    rows = [f"installed\t{name}\t, " for name in own + others[1:]]
    rows += ["installed\tcuda-12-8\tlibc6, cuda-nvcc-12-8 (>= 12.8), ", "config-files\tcuda-nvcc-11-8\t, "]
    monkeypatch.setattr(toolkit_releases, "_output", lambda *_: "\n".join(rows))
    installed = toolkit_releases.Installed(uses_rpm=False)
    assert (installed.by_release(), installed.dependents_of(own)) == ({"12.8": own}, ["cuda-12-8"])


def test_no_release_goes_before_its_successor_works_or_under_a_gpu_job():
    releases = {"unlisted_releases": {"12.8": UNUSED, "13.0": UNUSED}}
    assert plan_for("cuda_toolkit", EXCLUSIVE, server(**releases))["surplus"] == ["12.8"]
    assert plan_for("cuda_toolkit", EXCLUSIVE, server(toolkits=[], **releases))["surplus"] == []
    busy = judge(EXCLUSIVE, server(nvidia_smi=smi(job()), **releases), ["cuda_toolkit"])
    assert "gpu.idle" in [finding.id for finding in busy.obstacles["cuda_toolkit"]]


def test_a_release_whose_users_cannot_be_seen_stays():
    blind = server(unlisted_releases={"error": "Permission denied"})
    assert not_ok(EXCLUSIVE, blind)["toolkit.exclusive"].status == "unknown"
    assert plan_for("cuda_toolkit", EXCLUSIVE, blind)["surplus"] == []


def test_a_host_that_asks_for_neither_is_not_searched():
    arguments = survey_request(wanted(cuda_toolkit_managed=True), "linux")[1]
    assert (arguments["modules"], arguments["listed_releases"]) == (False, None)


def test_a_folders_name_stays_text_in_the_modulefile_of_red_hats_systems():
    surveyed = host(
        system=system(distribution="rocky", like=["rhel"]),
        toolkits=[toolkit(path="/opt/[exit] $x")],
        modules=NO_MODULES,
    )
    texts = plan_for("cuda_toolkit", desired(cuda_toolkit_modules=True), surveyed)["modules"]["texts"]
    assert [row["path"] for row in texts] == ["/etc/modulefiles/cuda/13.0", "/etc/modulefiles/cuda/.modulerc"]
    assert "set home /opt/\\u005bexit\\u005d\\u0020\\u0024x\n" in texts[0]["text"]


def test_a_conda_folder_leaves_the_modules_of_the_hosts_packages_alone():
    text = "#%Module1.0\n# Managed by debuglab, for cuda_toolkit_source: packages.\n"
    surveyed = server(
        modules={"files": {"/etc/modulefiles/cuda/13.0": modulefile_evidence(text)}}, conda_folder=folder()
    )
    assert "toolkit.modules" not in not_ok(desired(cuda_toolkit_source="conda"), surveyed)
    assert not_ok(desired(cuda_toolkit_source="packages"), surveyed)["toolkit.modules"].status == "drift"


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({}, None),
        ({"cuda_toolkit_libraries": True}, "no libcublas-dev"),
        ({"cuda_toolkit_modules": True}, "headers"),
    ],
)
def test_an_older_conda_folder_is_filled_anew_only_for_what_is_asked(asked, said):
    wants, surveyed = (
        desired(cuda_toolkit_source="conda", **asked),
        host(conda_folder=folder(), modules=NO_MODULES),
    )
    finding = not_ok(wants, surveyed).get("toolkit.folder")
    assert said in finding.found if said else finding is None
    conda = plan_for("cuda_toolkit", wants, surveyed)["conda"]
    assert ("libcusparse-dev" in conda["packages"] or conda["force"]) == bool(said)
