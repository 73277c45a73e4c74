"""An audit of a real GPU that works, and of the same with a libcuda that does not."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.playbooks import play

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")


def audit(tmp_path, profile, **settings):
    asked = {"debuglab_profile": profile, "cuda_toolkit_source": "existing", "nsight_tools": ["cuda-gdb"]}
    return play("audit.yml", tmp_path, **asked, **settings)


@pytest.mark.parametrize("profile", ["server", "local"])
def test_a_working_host_raises_no_alarm(tmp_path, profile):
    played = audit(tmp_path, profile)
    assert (played.rc, played.verdict()) in ((0, "conforms"), (0, "proven")), played.output
    findings = played.report["hosts"]["localhost"]["findings"]
    assert [finding["status"] for finding in findings if finding["id"] == "driver.cuda_init"] == ["ok"]


def test_the_toolkits_stub_on_the_library_path_fails_the_audit(tmp_path):
    stub = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("needs a toolkit")
    # pytest's own folders are closed to the ordinary user.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "libcuda.so.1").symlink_to(stub)
        played = audit(tmp_path, "local", env={"LD_LIBRARY_PATH": folder})
    assert played.rc == 2 and "cuInit returned 34" in played.not_ok()["driver.cuda_init"]["found"]
