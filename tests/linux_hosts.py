"""The survey of an Ubuntu 24.04 server that conforms, for the tests of the Linux roles' checks."""

from ansible_collections.debuglab.cuda.plugins.plugin_utils.platform.linux.packages import Offer
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.driver import driver_hold
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import package_request

from tests import hosts

DRIVER, KERNEL, BOOT = "580.178.04", "6.8.0-50-generic", 1000
KEY = "EB693B3035CD5710E231E123A4B469963BF863CC"
REPOSITORY = {
    "file": "/etc/apt/sources.list.d/cuda-ubuntu2404-x86_64.list",
    "url": "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64",
    "key": "/usr/share/keyrings/cuda-archive-keyring.gpg",
    "fingerprints": [KEY],
}
PIN = {driver_hold.PIN_FILE: {"text": driver_hold.apt_pin(f"{DRIVER}-*", 1001), "written": 1}}
NO_SMI = {"path": None, "holders": []}
NVSWITCH = {"bus_id": "0000:c0:00.0", "device": "0x22a3", "class": "0x068000", "driver": "nvidia-nvswitch"}


def wanted(**variables):
    """By default, the driver and nothing else."""
    only_driver = {"nvidia_driver_managed": True, "cuda_toolkit_managed": False, "nsight_managed": False}
    return hosts.desired(**only_driver | {"verify_proof": "never"} | variables)


def package(name, version=DRIVER, **fields):
    return {"name": name, "version": f"{version}-0ubuntu1", "in_nvidia_index": True, **fields}


def driver_packages(version=DRIVER, **fields):
    names = ("libnvidia-compute-{}", "nvidia-dkms-{}-open", "nvidia-kernel-common-{}")
    return [package(name.format(version[:3]), version, **fields) for name in names]


def gpu(device="0x2330", bus_id="0000:00:06.0", driver="nvidia"):
    return {"bus_id": bus_id, "device": device, "class": "0x030200", "driver": driver}


def kernel(headers=True, module_written=1):
    return {"headers": headers, "module_written": module_written, "initramfs_written": None}


def kernels(installed=None, **changes):
    found = {
        "running": KERNEL,
        "boot_time": BOOT,
        "systemd": True,
        "boot_default": "0",
        "initramfs_tool": None,
    }
    return found | {"installed": {KERNEL: kernel()} | (installed or {})} | changes


def modprobe_line(text, file="/lib/modprobe.d/nvidia.conf", written=1):
    return {"file": file, "written": written, "words": text.split()}


def driver_files(loaded=DRIVER, library=DRIVER, kind="Open Kernel Module for x86_64", **changes):
    libraries = {
        f"{name}.so.1": f"{name}.so.{library}" for name in ("libnvidia-ml", "libcudadebugger") if library
    }
    return {
        "loaded": f"NVRM version: NVIDIA UNIX {kind}  {loaded}  Release Build" if loaded else "",
        "params": {"RmProfilingAdminOnly": "1"} if loaded else {},
        "libraries": libraries,
        "runfile": False,
        "dkms_sources": [f"nvidia-{library}"],
        "modprobe": [modprobe_line("blacklist nouveau")],
        "command_line": [],
    } | changes


def sysctl(ptrace="0", assigned=()):
    return {
        "kernel.yama.ptrace_scope": {
            "live": ptrace,
            "assigned": [{"file": f, "value": v} for f, v in assigned],
        },
        "kernel.perf_event_paranoid": {"live": "2", "assigned": []},
    }


def server(**probes):
    conforming = {
        "packages": driver_packages(),
        "repositories": [REPOSITORY],
        "files": PIN,
        "kernels": kernels(),
        "driver_files": driver_files(),
        "fabric": {"managed_switch": False, "running": False, "has_umad": True},
        "secure_boot": {"enabled": False},
        "sysctl": sysctl(),
        "temp_folder": {"exists": False},
        "debugger_users": {"users": {}},
        "kernel_log": {"xids": [], "now": 0},
        "compilers": {"system": 13, "toolkits": {}, "default": None, "default_is_alternative": True},
    }
    return hosts.host(**conforming | probes)


def bare(**probes):
    nothing = {
        "packages": [],
        "repositories": [],
        "files": {},
        "toolkits": [],
        "nvidia_smi": NO_SMI,
        "pci": [gpu(driver="nouveau")],
        "kernels": kernels({KERNEL: kernel(headers=False, module_written=None)}),
        "driver_files": driver_files(None, None, modprobe=[]),
    }
    return server(**nothing | probes)


def nvidia_offers(*versions):
    """NVIDIA's Ubuntu names, which hold the branch up to 580, and the running kernel's headers."""
    found = [Offer(f"linux-headers-{KERNEL}", "6.8.0-50.51", False)]
    for version in versions:
        suffix = f"-{version[:3]}" if version < "590" else ""
        names = ["libnvidia-compute{}", "libnvidia-gl{}", "nvidia-kernel-common{}", "nvidia-dkms{}-open"]
        names += ["nvidia-dkms{}"] if version < "615" else []
        names += [
            "libnvidia-fmdrv"
            if version >= "620"
            else "nvidia-fabricmanager"
            if version >= "580"
            else "nvidia-fabricmanager{}"
        ]
        found += [Offer(name.format(suffix), f"{version}-0ubuntu1", True) for name in names]
    return found


def transaction(desired, host, offers, role="nvidia_driver"):
    return package_request(desired, host, role).choose(offers)


def problems(desired, host, changing=()):
    """The findings that call for something to be done, by id."""
    return {id: f for id, f in hosts.not_ok(desired, host, changing).items() if f.status != "unknown"}


def only(role, **variables):
    return wanted(nvidia_driver_managed=False, **{f"{role}_managed": True}, **variables)
