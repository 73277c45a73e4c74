"""Ordering cycles on a host that has systemd's files and its verifier. systemd itself does not run."""

import pytest

from tests.lab import host as lab_host
from tests.lab import images, mirror
from tests.scenarios.drift_boot_order import CHECKS
from tests.scenarios.linux import provision, run

IMAGE = images.Image("verifier", "systemd nftables podman")
WANTED = {
    "debuglab_profile": "debug_host",
    "cuda_toolkit_managed": False,
    "nsight_managed": False,
    "nvidia_driver_version": "580.82.07",
    "gpu_mode_compute_mode": "exclusive_process",
    "gpu_containers_runtimes": ["podman"],
    "debug_access_group": "alice",
}
_LAST = (
    "[Unit]\nAfter=multi-user.target\n[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n"
)
_VERIFY = "systemd-analyze verify --man=no default.target 2>&1 | grep 'ordering cycle'"


@pytest.mark.long
def test_a_cycle_with_a_sites_unit_is_reported_and_repaired(lab, monkeypatch):
    monkeypatch.setattr(lab_host, "CAPABILITIES", f"{lab_host.CAPABILITIES},+perfmon")
    host = mirror.add_host(lab, "gpu1", image=IMAGE)
    provision(lab, [host], **WANTED)
    assert not host.succeeds(_VERIFY)
    for unit in set(CHECKS.values()):
        host.write(f"/etc/systemd/system/{unit}", _LAST)
        host.run(f"systemctl enable {unit}")
    assert host.succeeds(_VERIFY)

    before = host.listing()
    found = run(lab, "audit", [host], fails=True, **WANTED)[host.name]
    assert {id: found.get(id, {}).get("status") for id in CHECKS} == dict.fromkeys(CHECKS, "drift")
    assert host.listing() == before
    provision(lab, [host], **WANTED)
    assert not host.succeeds(_VERIFY)
