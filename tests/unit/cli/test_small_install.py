"""The commands that the small install promises, in a Python that can import no other dependency."""

import re
import subprocess
import sys
import tomllib

import pytest

from tests.hosts import FIXTURES
from tests.playbooks import ROOT
from tests.projects import write

SMALL = re.findall(r"(?m)^[^#].*", (ROOT / "requirements-doctor.txt").read_text())
SCRIPT = """
import sys
class Refuse:
    def find_spec(self, name, path, target=None):
        allowed = {"ansible_collections", "cramjam", "debuglab"}
        allowed |= {"elftools", "itanium_demangler", "yaml", *sys.stdlib_module_names}
        if name.partition(".")[0] not in allowed and not name.startswith("_"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Refuse())
from debuglab.cli import main
sys.exit(main(sys.argv[1:]))
"""


def test_it_is_a_part_of_the_plain_install():
    assert set(SMALL) < set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["explain", "toolkit.installed"], "nvcc builds"),
        (["doctor"], "toolkit.installed"),
        (["doctor", "."], "no -G"),
        (["doctor", sys.executable], "binary.kernels"),
        (["doctor", FIXTURES / "h100/nvidia-smi.txt"], "H100"),
        (["try", "--debugger=no-such-gdb", "true"], "no-such-gdb is not a program"),
        (["connect", "gpu1.example.org", "--server=/opt/cuda-gdbserver"], "wrote"),
        (["lock"], "with its dependencies"),
    ],
)
def test_it_runs(tmp_path, words, said):
    write(tmp_path, {"Makefile": "app:\n\tnvcc k.cu"})
    env = {"PYTHONPATH": f"{ROOT}/collections:{ROOT}/src", "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *words],
        env=env,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert said in done.stdout + done.stderr and "Traceback" not in done.stderr
