"""The README's first command, from a clean clone, without root, with conda-forge's real tools."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.killing import kill_family
from tests.playbooks import ROOT


class Newcomer:
    def __init__(self, home):
        self.home, self.prefix = home, home / ".local/share/debuglab/cuda"
        subprocess.run(["git", "clone", "-q", ROOT, home / "debuglab"], check=True)
        self._as = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", home], check=True)
            self._as = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def start(self, command):
        network = {
            k: v for k, v in os.environ.items() if "CERT" in k or "_CA_" in k or k.lower().endswith("proxy")
        }
        env = {**network, "HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        # `nobody` has no home of its own, where Ansible would put its temporary files.
        env["ANSIBLE_REMOTE_TEMP"] = str(self.home / ".ansible/tmp")
        return subprocess.Popen(
            command,
            shell=True,
            cwd=self.home / "debuglab",
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **self._as,
        )

    def run(self, command, rc=0):
        started = time.monotonic()
        with self.start(command) as process:
            output = process.communicate(timeout=900)[0]
        print(f"{command}: {time.monotonic() - started:.1f} s")
        assert process.returncode == rc, output
        return output

    def has_working_tools(self):
        output = self.run(f". {self.prefix}/env.sh && nvcc --version && cuda-gdb -batch -ex 'print 6 * 7'")
        return "Cuda compilation tools" in output and "$1 = 42" in output


@pytest.fixture(scope="module")
def newcomer():
    if shutil.which("nvidia-smi"):
        pytest.skip("this is the run on a machine with no GPU")
    with tempfile.TemporaryDirectory() as home:
        newcomer = Newcomer(Path(home))
        newcomer.first_output = newcomer.run("make provision")
        yield newcomer


def test_the_first_run_installs_and_says_what_is_not_proven(newcomer):
    assert "GPU debugging is not proven: this machine has no NVIDIA GPU" in newcomer.first_output
    assert "cuda-gdb stops in its host code" in newcomer.first_output
    assert newcomer.has_working_tools()


def test_the_second_run_changes_nothing(newcomer):
    output = newcomer.run("make provision")
    assert "localhost: batch 1" in newcomer.first_output
    assert "changed=0" in output and "localhost: batch 1" not in output


def test_the_doctor_then_misses_only_the_gpu(newcomer):
    findings = json.loads(newcomer.run(".venv/bin/debuglab doctor --json", rc=1))["findings"]
    assert [finding["id"] for finding in findings if finding["status"] != "ok"] == ["gpu.present"]


def test_a_required_proof_fails_without_a_gpu(newcomer):
    assert "blocked  proof.required" in newcomer.run("make provision ARGS='-e verify_proof=required'", rc=2)


@pytest.mark.long
def test_a_deleted_debugger_is_put_back_and_the_users_own_file_stays(newcomer):
    newcomer.run(f"rm {newcomer.prefix}/bin/cuda-gdb && touch {newcomer.prefix}/bin/mine")
    assert "no cuda-gdb" in newcomer.run("make audit", rc=2)
    assert "fixed    nsight.tools" in newcomer.run("make provision")
    assert newcomer.has_working_tools() and (newcomer.prefix / "bin/mine").exists()


def kill_when(newcomer, has_come):
    with newcomer.start("exec .venv/bin/ansible-playbook provision.yml") as run:
        while not has_come():
            assert run.poll() is None, run.stdout.read()
            time.sleep(0.02)
        kill_family(run.pid)


@pytest.mark.long
def test_a_run_killed_while_downloading_and_then_while_unpacking_is_finished_by_the_next(newcomer):
    cache = newcomer.home / ".cache/debuglab/files"
    shutil.rmtree(newcomer.prefix)
    largest = max(cache.glob("*/*"), key=lambda path: path.stat().st_size)
    largest.unlink()
    part = largest.parent / ".part"
    kill_when(newcomer, lambda: part.exists() and part.stat().st_size > 1 << 20)
    assert not largest.exists()
    kill_when(newcomer, lambda: any(newcomer.prefix.glob("conda-meta/*.json")))
    assert not (newcomer.prefix / "env.sh").exists()
    newcomer.run("make provision")
    assert newcomer.has_working_tools()
