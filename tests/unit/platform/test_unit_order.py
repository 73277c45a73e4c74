"""Our units among a host's, with systemd's own verifier as the judge. No systemd runs."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.survey import unit_order
from ansible_collections.debuglab.cuda.plugins.module_utils.survey.context import Context
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.files import HEADER, UNITS
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.access import group
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.containers import cdi
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.firewall import linux as firewall
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.gpu_mode import boot
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge, survey_request

from tests.hosts import desired
from tests.linux_hosts import only, server

OURS = (boot.SERVICE, cdi.SERVICE, group.SERVICE, firewall.SERVICE)
EVERY_ROLE = desired(
    debuglab_profile="debug_host", gpu_containers_runtimes=["docker"], debug_access_group="profilers"
)
MODES = only("gpu_mode")
# The ordering lines of each unit. Toolkit 1.18 and 1.20 have none.
USUAL = {
    "nvidia-cdi-refresh": "",
    "nvidia-persistenced": "",
    "nvidia-fabricmanager": "After=network-online.target",
    "nvidia-dcgm": "After=nvidia-gpu-reset.target",
    "containerd": "After=network.target",
    "docker": "After=containerd.service",
}
TOOLKIT_1_19_0 = {"nvidia-cdi-refresh": "After=multi-user.target"}
LATE_PERSISTENCE = {"nvidia-persistenced": "After=nvidia-fabricmanager.service"}
EARLY_DCGM = {"nvidia-dcgm": "DefaultDependencies=no\nBefore=basic.target"}


class Site:
    """A folder that stands for /etc/systemd/system, above the targets that systemd brings."""

    def __init__(self, folder):
        self.folder = folder
        self.add(USUAL)

    def enable(self, name, text):
        (self.folder / name).write_text(text)
        link = self.folder / "multi-user.target.wants" / name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(self.folder / name)

    def add(self, orderings):
        for name, lines in orderings.items():
            self.enable(f"{name}.service", f"[Unit]\n{lines}\n[Service]\nExecStart=/bin/true\n")

    def survey(self, wanted):
        found = {}
        for file in self.folder.glob("debuglab-*.service"):
            path = f"{UNITS}/{file.name}"
            found[path] = {"text": file.read_text(), "written": 1}
            found[f"{UNITS}/multi-user.target.wants/{file.name}"] = {"link": path}
        return server(
            files=found, unit_order=unit_order.orderings(Context(survey_request(wanted, "linux")[1]))
        )

    def provision(self, wanted, units):
        host = self.survey(wanted)
        for unit in units:
            self.enable(unit.name, unit.enabled_files(host)[unit.path])

    def has_cycle(self):
        argv = ["systemd-analyze", "verify", "--man=no", "multi-user.target"]
        return "ordering cycle" in subprocess.run(argv, capture_output=True, text=True, check=False).stderr

    def verdict(self):
        found = judge(MODES, self.survey(MODES), ["gpu_mode"])
        return [(f.status, f.found) for f in found.findings if f.id == "gpu.boot_order"], list(found.repairs)


@pytest.fixture
def site(tmp_path, monkeypatch):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    monkeypatch.setenv("SYSTEMD_UNIT_PATH", f"{tmp_path}:")
    monkeypatch.setattr(unit_order, "UNITS", tmp_path)
    return Site(tmp_path)


@pytest.mark.parametrize(
    ("orderings", "left_out"),
    [
        ({}, {}),
        (TOOLKIT_1_19_0, {cdi.SERVICE.name: ["nvidia-cdi-refresh.service"]}),
        (LATE_PERSISTENCE, {boot.SERVICE.name: ["nvidia-persistenced.service"]}),
        (EARLY_DCGM, {boot.SERVICE.name: ["nvidia-dcgm.service"]}),
        (
            TOOLKIT_1_19_0 | LATE_PERSISTENCE,
            {
                cdi.SERVICE.name: ["nvidia-cdi-refresh.service"],
                boot.SERVICE.name: ["nvidia-persistenced.service"],
            },
        ),
    ],
)
def test_only_an_ordering_that_would_close_a_cycle_is_left_out(site, orderings, left_out):
    site.add(orderings)
    site.provision(EVERY_ROLE, OURS)
    assert not site.has_cycle()
    found = site.survey(EVERY_ROLE).survey["unit_order"]
    assert {name: row["left_out"] for name, row in found.items() if row["left_out"]} == left_out
    assert len(found) == len(OURS) and not any(row["cycle"] for row in found.values())

    for unit in OURS:
        site.enable(unit.name, unit.text)
    assert site.has_cycle() == bool(left_out)


def test_our_unit_is_written_anew_once_it_is_in_a_cycle(site):
    site.enable(boot.SERVICE.name, HEADER + boot.SERVICE.text)
    assert boot.SERVICE.after_boot(site.survey(MODES)) and site.verdict()[0] == []
    site.add(LATE_PERSISTENCE)
    [(status, found)], repairs = site.verdict()
    assert status == "drift" and "nvidia-fabricmanager.service" in found and repairs == ["gpu_mode"]
    site.provision(MODES, [boot.SERVICE])
    assert boot.SERVICE.after_boot(site.survey(MODES)) and site.verdict()[0] == [] and not site.has_cycle()


def test_a_unit_is_not_enabled_into_a_cycle_that_only_the_site_can_break(site):
    site.add({"site": f"After={boot.SERVICE.name}\nBefore={boot.SERVICE.name}"})
    [(status, found)], repairs = site.verdict()
    assert status == "blocked" and "site.service" in found and repairs == []


def test_a_host_with_our_present_unit_is_verified_once_and_left_as_it_is(site, monkeypatch):
    site.provision(MODES, [boot.SERVICE])
    before, folders, run = sorted(site.folder.rglob("*")), [], unit_order.process.run
    monkeypatch.setattr(unit_order.process, "run", lambda *a, cwd: folders.append(cwd) or run(*a, cwd=cwd))
    site.survey(MODES)
    assert [Path(folder).exists() for folder in folders] == [False] and sorted(
        site.folder.rglob("*")
    ) == before


def test_a_newer_systemd_names_a_cycle_on_one_line():
    said = "a.service: Found ordering cycle: b.service/start after a.service/start - after b.service\n"
    assert unit_order.parse_cycles(said) == [["b.service", "a.service"]]
