"""The relations that real packages have, with real apt and dnf."""

import pytest

from tests.lab import mirror, network
from tests.lab.mirror import repositories
from tests.lab.mirror.catalogue import EL_KERNELS, dkms_package
from tests.lab.mirror.signing import Key
from tests.lab.mirror.ubuntu import KERNELS
from tests.scenarios.linux import DRIVER_ONLY, packages, provision, run, standin, upgrade_everything

OF_UBUNTU = DRIVER_ONLY | {"nvidia_driver_source": "distribution"}


def works_with(host):
    """The driver that answers after the next boot."""
    host.run("standin boot")
    assert host.succeeds("nvidia-smi -q -x"), host.name
    return standin(host)["loaded"]["version"]


def builds(host):
    """Every package, with its architecture and its revision."""
    uses_rpm = host.succeeds("test -d /etc/yum.repos.d")
    query = "rpm -qa" if uses_rpm else "dpkg-query -Wf '${db:Status-Abbrev}${binary:Package} ${Version}\\n'"
    return {line for line in host.run(query).splitlines() if "nvidia" in line and not line.startswith("rc")}


def is_held(host):
    before = builds(host)
    upgrade_everything(host)
    return builds(host) == before


def ubuntu(lab, name, *installed, i386=False):
    host = mirror.add_host(lab, name, "ubuntu2404")
    if i386:
        host.run("dpkg --add-architecture i386")
    mirror.use_ubuntus_archive(host, "then")
    host.run(f"apt-get install -y linux-generic {' '.join(installed)}")
    host.write("/etc/modprobe.d/nvidia.conf", "blacklist nouveau\n")
    host.run("standin boot")
    return host


@pytest.mark.long
def test_ubuntus_archive_moves_on_and_its_hosts_keep_working(lab):
    prebuilt = "linux-modules-nvidia-{0}-open-generic nvidia-utils-{0}"
    hosts = [
        ubuntu(lab, "retired"),
        ubuntu(
            lab, "twins", "gcc-12 nvidia-dkms-580-open nvidia-utils-580 libnvidia-compute-580:i386", i386=True
        ),
        ubuntu(lab, "signed", prebuilt.format(580)),
        ubuntu(lab, "signed-retired", prebuilt.format(570), "libnvidia-compute-570:i386", i386=True),
    ]
    provision(lab, hosts, host_variables={"retired": {"nvidia_driver_version": "570"}}, **OF_UBUNTU)
    for host, version in zip(hosts, ["570.172.08", "580.82.07", "580.82.07", "570.172.08"], strict=True):
        mirror.use_ubuntus_archive(host, "now")
        assert is_held(host), host.name
        assert works_with(host) == version

    stubs = ubuntu(lab, "stubs", "gcc-12 nvidia-dkms-570-open nvidia-utils-570")
    mirror.use_ubuntus_archive(stubs, "now")
    upgrade_everything(stubs)
    assert works_with(stubs) == "580.95.05" and "nvidia-utils-570" in packages(stubs)
    assert set(run(lab, "audit", [stubs], fails=True, **OF_UBUNTU)["stubs"]) == {"driver.hold"}

    provision(lab, hosts, nvidia_driver_version="580.95.05", **OF_UBUNTU)
    for host in hosts:
        assert is_held(host) and works_with(host) == "580.95.05", host.name
        assert host.run("cat /proc/sys/kernel/osrelease").strip() == KERNELS[1]
        assert ("dkms" in packages(host)) != host.name.startswith("signed") and "linux-generic" in packages(
            host
        )
        has_twin = any("libnvidia-compute-580:i386 580.95.05" in line for line in builds(host))
        assert has_twin == (host.name in ("twins", "signed-retired"))


def test_an_el_host_that_is_a_kernel_behind_gets_no_part_of_the_next(lab):
    host = mirror.add_host(lab, "gpu1", "rhel9")
    provision(lab, [host], **DRIVER_ONLY)
    assert host.run("rpm -q --qf '%{EVR}\\n' kernel-core").split() == EL_KERNELS[:1]
    host.run("dnf -y upgrade")
    assert works_with(host) == "580.95.05" and EL_KERNELS[1] in host.run("cat /proc/sys/kernel/osrelease")


@pytest.mark.long
def test_what_epel_needs_comes_from_crb_which_stays_off(lab):
    host = mirror.add_host(lab, "gpu1", "rhel9")
    offered = {"epel": dkms_package("3.2.0-1", "of-crb"), "crb": repositories.Package("of-crb", "1-1")}
    with Key("stand-in") as key:
        for name, package in offered.items():
            repositories.dnf(lab.files / name, [package], key, streams=False)
    # The last is not served.
    for name in (*offered, "ol9_codeready_builder"):
        settings = f"baseurl={network.FILES_URL}/{name}\ngpgcheck=0\nenabled={int(name == 'epel')}\n"
        host.write(f"/etc/yum.repos.d/{name}.repo", f"[{name}]\nname={name}\n{settings}")
    host.run("echo excludepkgs=dkms >>/etc/yum.repos.d/system.repo")
    provision(lab, [host], **DRIVER_ONLY)
    assert works_with(host) == "580.95.05" and "of-crb" in packages(host)
    assert "crb" not in host.run("dnf repolist")


@pytest.mark.long
def test_every_pair_of_neighbouring_branches_up_and_down(lab):
    hosts = [mirror.add_host(lab, name, name, gpus=["h100", "nvswitch"]) for name in ("ubuntu2404", "rhel9")]
    variables = DRIVER_ONLY | {"debuglab_nvidia_mirror": mirror.LATER_URL}
    upwards = sorted({v[:3]: v for v in mirror.catalogue.DRIVERS + mirror.catalogue.LATER_DRIVERS}.values())
    provision(lab, hosts, nvidia_driver_version=upwards[0], **variables)
    hosts[0].run("apt-get install -y nvidia-imex-570")
    hosts[1].run("dnf install -y nvidia-imex-570")
    for version in upwards[1:] + upwards[-2::-1]:
        provision(lab, hosts, nvidia_driver_version=version[:3], **variables)
        for host in hosts:
            assert is_held(host) and works_with(host) == version, (host.name, version)
            ours = {name: found for name, found in packages(host).items() if "nvidia" in name}
            apart = {"2.0.0"} if version >= "620" else set()
            assert set(ours.values()) == {version} | apart, (host.name, ours)
            assert sum("imex" in name for name in ours) == 1 + len(apart), (host.name, ours)
