"""Debian's real Lmod and Environment Modules, and real dpkg and rpm. The toolkits are the mirror's stand-ins."""

import pytest

from tests.lab import images, mirror
from tests.scenarios.drift_toolkits import CONFORMING, ROWS, SWITCHES, as_alice
from tests.scenarios.linux import packages, provision, run
from tests.scenarios.matrix import assert_row, try_rows

# The two packages conflict, so the second is only downloaded.
_MODULES = images.Image("modules", "lmod tcl less", "cd /opt; apt-get download environment-modules")


def with_toolkits(lab, name, system, image=None, **variables):
    host = mirror.add_host(lab, name, system, image=image)
    host.run("standin driver 580.82.07")
    provision(lab, [host], **CONFORMING | variables)
    return host


@pytest.fixture(scope="module")
def image(shared_lab):
    return shared_lab.freeze(with_toolkits(shared_lab, "first", "debian12", _MODULES))


@pytest.fixture(scope="module")
def matrix(shared_lab, image):
    return try_rows(shared_lab, image, ROWS, CONFORMING, lambda host, probe: host.succeeds(probe))


@pytest.mark.parametrize("name", ROWS)
def test_the_audit_agrees_with_a_login_shell(matrix, name):
    assert_row(matrix, name)


@pytest.mark.long
def test_both_programs_switch_releases_and_one_in_use_outlasts_an_upgrade(shared_lab, image):
    host = shared_lab.add("switching", image)
    assert "Lua" in host.run(as_alice("module --version 2>&1"))
    host.run(SWITCHES)
    host.run("dpkg --purge lmod; dpkg --install /opt/environment-modules_*.deb")
    assert "Modules Release" in host.run(as_alice("module --version 2>&1"))
    host.run(SWITCHES)

    host.spawn("cd /usr/local/cuda-13.0; exec runuser -u alice -- sleep infinity")
    older = CONFORMING | {"cuda_toolkit_version": "12.2", "cuda_toolkit_extra_versions": []}
    found = run(shared_lab, "provision", [host], fails=True, **older)[host.name]
    assert list(found) == ["toolkit.exclusive"] and "13.0 is in use by" in found["toolkit.exclusive"]["found"]
    assert {name[-4:] for name in packages(host) if name.startswith("cuda-nvcc")} == {"12-2", "13-0"}
    assert "12-8" not in host.run("cat /var/lib/debuglab/packages.json")
    assert host.run(as_alice("module -t avail cuda 2>&1")).split()[1:] == ["cuda/12.2(default)", "cuda/13.0"]


@pytest.mark.long
def test_rpm_removes_a_release_and_no_other_package(shared_lab):
    host = with_toolkits(shared_lab, "el", "rhel9", cuda_toolkit_modules=False)
    before = set(packages(host))
    only_13 = {"cuda_toolkit_modules": False, "cuda_toolkit_extra_versions": []}
    provision(shared_lab, [host], **CONFORMING | only_13)
    assert before - set(packages(host)) == {name for name in before if "-12-8" in name} != set()
