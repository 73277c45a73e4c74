"""Docker and the kubelet can't start a container on a test host, so /proc and their answers are made up here."""

from types import SimpleNamespace

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.process import Outcome
from ansible_collections.debuglab.cuda.plugins.module_utils.survey import origins
from ansible_collections.debuglab.cuda.plugins.module_utils.survey.processes import Process

ID = "0123456789abcdef" * 4
POD = ["nvidia-dcgm-exporter-x7k2p", "main"]


@pytest.mark.parametrize(
    ("cgroup", "names"),
    [
        (f"0::/system.slice/docker-{ID}.scope", ["metrics"]),
        (f"4:memory:/docker/{ID}", ["metrics"]),
        (f"0::/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-{ID}.scope", POD),
        (f"4:memory:/kubepods/besteffort/pod1-2/{ID}", POD),
        ("0::/system.slice/private-tmp.service", None),
    ],
)
def test_a_containers_names_are_found_by_its_cgroup(cgroup, names, tmp_path, monkeypatch):
    (tmp_path / f"{POD[0]}_gpu-operator_{POD[1]}-{ID}.log").touch()
    (tmp_path / f"other_default_main-{'f' * 64}.log").touch()
    monkeypatch.setattr(origins, "_POD_LOGS", tmp_path)
    monkeypatch.setattr(Process, "text", lambda *__: cgroup)
    monkeypatch.setattr(Process, "link", lambda *__: "mnt:[1]")
    process = Process(0, 1, 0, "python", ("python", "--token=secret"), "S", 0, 0, 0, 500)
    processes = SimpleNamespace(by_pid={0: process}, above=lambda pid: ())
    monkeypatch.setattr(origins, "run", lambda *__: Outcome(0, f"{'f' * 64} other\n{ID} metrics\n"))
    described = origins.Origins(processes).describe(process)
    assert described["container"] == (names and {"names": names, "is_pod": names == POD, "started": 500})
    assert "secret" not in str(described)
