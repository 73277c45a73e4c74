"""container_runtime against a busy dockerd that reloads as moby's daemon/reload_unix.go does."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.containers import docker
from ansible_collections.debuglab.cuda.plugins.module_utils.containers.engines import UnusableConfig
from ansible_collections.debuglab.cuda.plugins.module_utils.process import Outcome
from ansible_collections.debuglab.cuda.plugins.modules import container_runtime


class Dockerd:
    def __init__(self, file):
        self.file, self.runtimes, self.default = file, {}, "runc"

    def settings(self):
        return json.loads(self.file.read_text()) if self.file.exists() else None

    def reload(self, *_):
        settings = self.settings() or {}
        self.runtimes = settings.get("runtimes", self.runtimes)
        self.default = settings.get("default-runtime", self.default)

    def answer(self, argv, _timeout):
        answers = {
            "--quiet": "4f1c2a9be310",
            "{{.DefaultRuntime}}": self.default,
            "{{.Runtimes.nvidia.Path}}": self.runtimes.get("nvidia", {}).get("path", ""),
        }
        return Outcome(0, answers[argv[-1]] + "\n")


@pytest.fixture
def dockerd(tmp_path, monkeypatch):
    daemon = Dockerd(tmp_path / "daemon.json")
    monkeypatch.setattr(docker, "FILE", daemon.file)
    monkeypatch.setattr(docker, "daemon", lambda: 4242)
    monkeypatch.setattr(
        container_runtime, "CONTAINERS", replace(container_runtime.CONTAINERS, path=f"{tmp_path}/record.json")
    )
    monkeypatch.setattr(container_runtime, "_RELOAD_SECONDS", 0)
    monkeypatch.setattr(container_runtime, "os", SimpleNamespace(kill=daemon.reload, chown=os.chown))
    monkeypatch.setattr(container_runtime, "process", SimpleNamespace(run=daemon.answer))
    return daemon


def change(is_wanted):
    """Returns the warnings."""
    warnings = []
    selinux = ("selinux_context", "set_context_if_different", "set_default_selinux_context")
    module = SimpleNamespace(
        check_mode=False, warn=warnings.append, **dict.fromkeys(selinux, lambda *_: None)
    )
    container_runtime._change(module, "docker", is_wanted)
    return warnings


@pytest.mark.parametrize("found", [None, {}, {"dns": []}, {"runtimes": {"kata": {"path": "/opt/kata"}}}])
def test_absent_leaves_the_running_daemon_and_its_file_as_they_were(dockerd, found):
    if found is not None:
        dockerd.file.write_text(json.dumps(found))
    change(True)
    assert "nvidia" in dockerd.runtimes
    assert change(False) == []
    assert (dockerd.settings(), dockerd.runtimes) == (found, (found or {}).get("runtimes", {}))


def test_a_removal_that_was_killed_at_the_reload_is_finished_by_the_next(dockerd, monkeypatch):
    change(True)
    with monkeypatch.context() as killed:
        killed.setattr(container_runtime.os, "kill", lambda *_: pytest.exit("killed"))
        with pytest.raises(pytest.exit.Exception):
            change(False)
    change(False)
    assert (dockerd.settings(), dockerd.runtimes) == (None, {})


def test_the_default_of_the_running_daemon_is_not_taken_away(dockerd):
    change(True)
    dockerd.default = "nvidia"
    with pytest.raises(UnusableConfig, match="default"):
        change(False)
    assert "nvidia" in dockerd.runtimes and "nvidia" in dockerd.settings()["runtimes"]


def test_a_reload_that_changes_nothing_is_not_called_a_success(dockerd, monkeypatch):
    monkeypatch.setattr(container_runtime.os, "kill", lambda *_: None)
    assert change(True) == [
        "Docker was reloaded, but did not apply the new runtime settings. See Docker's log."
    ]
