import pytest
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.repositories.sources import sources

from tests.hosts import toolkit
from tests.linux_hosts import (
    bare,
    driver_files,
    driver_packages,
    package,
    problems,
    server,
    transaction,
    wanted,
)

PARTS = (
    "nvcc",
    "compiler",
    "cudart-dev",
    "libraries-dev",
    "gdb",
    "cuobjdump",
    "nvdisasm",
    "sanitizer",
    "nsight-compute",
    "nsight-systems",
)
TOOLKITS = [
    Offer(f"cuda-{part}-{release}", "1", True) for part in PARTS for release in ("12-8", "13-0", "13-1")
]


def from_packages(**variables):
    return wanted(cuda_toolkit_managed=True, nsight_managed=True, cuda_toolkit_source="packages", **variables)


def test_the_toolkit_is_the_newest_that_a_driver_can_run_even_before_it_is_loaded():
    host = bare(packages=driver_packages(), driver_files=driver_files(loaded=None))
    assert set(transaction(from_packages(), host, TOOLKITS, "cuda_toolkit").install) == {
        f"cuda-{part}-13-0" for part in PARTS[:4]
    }
    with pytest.raises(UserError, match=r"Available CUDA releases: 12\.8, 13\.0, 13\.1"):
        transaction(from_packages(cuda_toolkit_version="12.9"), host, TOOLKITS, "cuda_toolkit")


def test_the_toolkit_never_replaces_the_distributions_driver():
    host = server(packages=driver_packages(in_nvidia_index=False), toolkits=[])
    change = transaction(from_packages(), host, TOOLKITS, "cuda_toolkit")
    assert not change.moves_driver
    assert (
        "Pin-Priority: -1"
        in sources(from_packages(), host).files["/etc/apt/preferences.d/debuglab-archive-driver-only"]
    )
    archives = from_packages(cuda_toolkit_repository="distribution")
    finding = problems(archives, server(toolkits=[]))["toolkit.source"]
    assert "would install the distribution's driver libraries" in finding.found
    assert finding.faults == (
        "the archive's toolkit brings the archive's driver libraries, and the driver is another",
    )


def test_a_missing_memory_checker_is_installed():
    installed = [package(f"cuda-{part}-13-0", "13.0.88") for part in PARTS if part != "sanitizer"]
    host = server(packages=driver_packages() + installed, toolkits=[toolkit(without=["compute-sanitizer"])])
    desired = from_packages(nsight_tools=["cuda-gdb", "compute-sanitizer"])
    assert problems(desired, host)["nsight.tools"].found == "no compute-sanitizer"
    assert transaction(desired, host, TOOLKITS, "nsight").install == {"cuda-sanitizer-13-0": ""}


def test_a_runfile_toolkit_is_not_installed_over():
    assert "runfile" in problems(from_packages(), server())["toolkit.source"].found
