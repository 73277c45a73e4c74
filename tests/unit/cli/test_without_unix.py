"""The commands that are meant for Windows, in a Python that lacks what Windows lacks."""

import subprocess
import sys

import pytest

from tests.hosts import FIXTURES

# The standard library's modules for Unix alone, and the packages that pyproject.toml leaves out on Windows.
LACKING = ["fcntl", "grp", "pwd", "resource", "syslog", "termios", "ansible", "rattler", "winrm"]
SCRIPT = f"""
import sys
sys.modules.update(dict.fromkeys({LACKING}))
from debuglab.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["explain", "tdr.settings"], "Windows resets a GPU in WDDM mode"),
        (["explain", "ERR_NVGPUCTRPERM"], "counters"),
        (["checks"], "driver.hold"),
        (["checks", "--json"], '"id": "driver.hold"'),
        (["doctor", str(FIXTURES / "h100/nvidia-smi.xml")], "H100"),
        (["doctor", str(FIXTURES / "h100/nvidia-smi-q.txt")], "H100"),
        (["doctor", str(FIXTURES / "messages.txt")], "log.error"),
        (["report", str(FIXTURES / "format-1"), "--judge", "--out", "again"], "localhost"),
        (["init", "lab"], "provision.yml"),
    ],
)
def test_it_runs(words, said, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *words],
        env={"PYTHONPATH": FIXTURES.parents[1] / "collections"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.stderr, done.returncode in (0, 1)) == ("", True)
    assert said in done.stdout
