"""Model a host as it is after its operating system was installed again.

The lock keeps a few facts about each host: its system, its kernel and its cards. The facts in the lock file are enough
to compute what provision.yml would install on the wiped host, even when the host itself is gone.
"""

from typing import Any

from ..core.desired import Desired
from ..core.host import Host
from ..platform.linux.kernel import Fabric, Kernels

Facts = dict[str, Any]

_SYSTEM_KEYS = ("distribution", "like", "version", "codename", "machine", "glibc", "environment")
_NO_RULES: dict[str, list[str]] = {"nft": [], "dormant": [], "iptables": []}
_NOTHING_INSTALLED: dict[str, Any] = {
    "packages": [],
    "repositories": [],
    "files": {},
    "toolkits": [],
    "nvidia_smi": {"path": None},
    "compilers": {"system": None, "toolkits": {}, "default": None, "default_is_alternative": True},
    "conda_folder": {"path": "", "default": True, "tools": {}, "state": "absent"},
    "container_toolkit": {"programs": [], "specs": []},
    "packet_filter": {
        "manager": "nftables",
        "has_nft": False,
        "loaded": _NO_RULES,
        "saved": _NO_RULES,
        "routes": None,
        "ssh_ports": [],
    },
    "services": {"running": {}, "has_imex_nodes": False, "peermem_loaded": False, "peermem_listed": False},
    "driver_files": {
        "loaded": "",
        "params": {},
        "libraries": {},
        "runfile": False,
        "dkms_sources": [],
        "modprobe": [],
        "command_line": [],
    },
}


def lasting_facts(desired: Desired, host: Host) -> Facts:
    """Return the facts about a host that stay true when it is wiped."""
    facts: Facts = {"family": host.family, "is_controller": desired.is_controller}
    if host.family == "windows":
        return facts
    has_driver_role = desired.wants("nvidia_driver")
    cards = host.survey["pci"] if isinstance(host.survey.get("pci"), list) else []
    return facts | {
        "system": {key: value for key, value in host.survey["system"].items() if key in _SYSTEM_KEYS},
        "cards": [{"device": card["device"], "class": card["class"]} for card in cards],
        "kernel": host.read(Kernels).next.release if has_driver_role else "",
        "has_managed_switch": has_driver_role and bool(host.read(Fabric).managed_switch),
    }


def wiped_host(facts: Facts) -> Host:
    """Return a model of a newly installed Linux host that has the distribution, kernel and GPUs in `facts`."""
    kernel = facts["kernel"]
    without_headers = {"headers": False, "module_written": None, "initramfs_written": None}
    session = {"hostname": "", "kernel": kernel, "boot_id": "", "user": "root", "privileged": True}
    return Host(
        {
            **_NOTHING_INSTALLED,
            "family": "linux",
            "system": facts["system"] | session,
            "pci": [{"bus_id": str(number), **card} for number, card in enumerate(facts["cards"])],
            "fabric": {"managed_switch": facts["has_managed_switch"], "running": False, "has_umad": True},
            "kernels": {
                "running": kernel,
                "installed": {kernel: without_headers},
                "boot_default": "",
                "boot_time": 0,
                "systemd": True,
                "initramfs_tool": None,
            },
        }
    )
