"""Surveys and desired states for the tests of checks: a sound host, and ways to depart from it."""

from pathlib import Path

from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.host import Host
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import judge

FIXTURES = Path(__file__).parent / "fixtures"
H100 = (FIXTURES / "h100/nvidia-smi.xml").read_text()
UUID = "GPU-00000000-0000-0000-0000-000000000001"
_BANNERS = {
    "nvcc": "Cuda compilation tools, release {0}, V{0}.88",
    "cuda-gdb": "NVIDIA (R) cuda-gdb {0}",
    "compute-sanitizer": "Version 2025.3.1.0 (build 36400806) (public-release)",
    "ncu": "Version 2025.3.1.0 (build 36398880) (public-release)",
}


def desired(is_controller=False, **variables):
    """By default: adopt the toolkit that is there, and manage nothing else."""
    variables = {"debuglab_profile": "local", "cuda_toolkit_source": "existing", **variables}
    return resolve(variables, variables.get, is_controller)


def toolkit(release="13.0", path=None, without=(), default=True):
    path = path or f"/usr/local/cuda-{release}"
    tools = {
        name: {"path": f"{path}/bin/{name}", "rc": 0, "output": banner.format(release)}
        for name, banner in _BANNERS.items()
        if name not in without
    }
    return {"path": path, "default": default, "tools": tools}


def smi(*edits, xml=H100, **evidence):
    """The nvidia_smi probe for the H100, with (old, new) replacements in its XML."""
    for old, new in edits:
        assert old in xml, old
        xml = xml.replace(old, new)
    return {"path": "/usr/bin/nvidia-smi", "rc": 0, "output": xml, "timeout": 20, "processes": [], **evidence}


def job(name="python", kind="C", pid=4242):
    """An edit for `smi`."""
    info = f"<pid>{pid}</pid><type>{kind}</type><process_name>{name}</process_name>"
    return "<processes>", f"<processes><process_info>{info}</process_info>"


def system(**changes):
    return {
        "hostname": "gpu1",
        "distribution": "ubuntu",
        "like": ["debian"],
        "version": "24.04",
        "machine": "x86_64",
        "kernel": "6.8.0-50-generic",
        "glibc": "glibc 2.39",
        "environment": "machine",
        "boot_id": "boot-1",
        "user": "root",
        "privileged": True,
        **changes,
    }


def activity(**changes):
    idle = {"work": [], "gpu_containers": [], "inhibitors": [], "scheduler_agents": [], "is_booting": False}
    return idle | changes


def host(**probes):
    return Host(
        {
            "family": "linux",
            "system": system(),
            "logins": [],
            "activity": activity(),
            "proofs": [],
            "listeners": {"ports": {}, "filter": None},
            "pci": [{"bus_id": "0000:00:06.0", "device": "0x2330", "class": "0x030200", "driver": "nvidia"}],
            "nvidia_smi": smi(),
            "toolkits": [toolkit()],
            **probes,
        }
    )


def not_ok(wanted, surveyed, changing=()):
    """The findings that are not `ok`, by id."""
    return {f.id: f for f in judge(wanted, surveyed, changing).findings if f.status != "ok"}


KEPLER = ("233010DE", "102D10DE")


def folder(release="12.9", without=(), **changes):
    requested = ["cuda-cuobjdump", "cuda-gdb", "cuda-nvcc", "cuda-sanitizer-api", "nsight-compute"]
    state = {"state": "complete", "cuda": release, "requested": requested}
    return {**toolkit(release, "/opt/cuda", without), **state, **changes}
