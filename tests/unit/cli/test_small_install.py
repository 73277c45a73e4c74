"""The small install, made by pip in a fresh virtual environment."""

import subprocess
import sys
import tomllib

import pytest

from tests.hosts import FIXTURES
from tests.playbooks import ROOT
from tests.projects import write

FULL, SMALL = (
    tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (ROOT, ROOT / "small")
)
HOW_TO_GET_THE_REST = "pip install path/to/debuglab"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip(folder, "install", "-q", ROOT / "small")
    return folder


def pip(venv, *words):
    command = [sys.executable, "-m", "pip", "--python", venv / "bin/python", *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_its_dependencies_are_a_part_of_the_full_install():
    assert set(SMALL["dependencies"]) < set(FULL["dependencies"])
    assert all(SMALL[key] == FULL[key] for key in ("name", "requires-python", "scripts"))


# One test, so that parallel workers do not each make the environment.
def test_each_command_works_or_says_how_to_get_the_full_install(venv, tmp_path):
    assert "No broken requirements" in pip(venv, "check")
    assert not list(venv.glob("lib/*/site-packages/ansible"))
    write(tmp_path, {"Makefile": "app:\n\tnvcc k.cu"})
    for words, code, said in [
        (["--version"], 0, f"debuglab {FULL['version']}"),
        (["checks"], 0, "toolkit.installed"),
        (["explain", "toolkit.installed"], 0, "--tags cuda_toolkit"),
        (["explain", "ERR_NVGPUCTRPERM"], 0, "counters denied"),
        (["doctor"], 1, "toolkit.installed"),
        (["doctor", "."], 1, "no -G"),
        (["doctor", sys.executable], 1, "binary.kernels"),
        (["doctor", FIXTURES / "h100/nvidia-smi.txt"], 0, "H100"),
        (["try", "--debugger=no-such-gdb", "true"], 2, "no-such-gdb is not a program"),
        (["connect", "gpu1.example.org", "--server=/opt/cuda-gdbserver"], 1, "wrote"),
        (["lock"], 2, HOW_TO_GET_THE_REST),
        (["bundle"], 2, HOW_TO_GET_THE_REST),
        (["report", "."], 2, HOW_TO_GET_THE_REST),
    ]:
        done = subprocess.run(
            [venv / "bin/debuglab", *words],
            env={"PATH": "/usr/bin:/bin", "HOME": tmp_path},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        output = done.stdout + done.stderr
        assert (done.returncode, said in output, "Traceback" in output) == (code, True, False), (
            words,
            output,
        )
