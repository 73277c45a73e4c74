"""The drift matrix of what only a shared server has: MIG, power limits, containers and the driver's services."""

from tests.lab.engines import with_podman
from tests.scenarios.drift_linux import Row, cuda_gives

CONFORMING = {
    "debuglab_profile": "server",
    "cuda_toolkit_managed": False,
    "nvidia_driver_version": "580.82.07",
    "nvidia_driver_hold_kernel": True,
    "nvidia_driver_persistenced": True,
    "nvidia_driver_imex": True,
    "nvidia_driver_dcgm": True,
    "nvidia_driver_peermem": True,
    "gpu_mode_power_limit": 350,
    "gpu_mode_gpus": [{"gpus": ["H100"], "mig": ["2g.20gb", "3g.40gb", "2g.20gb"]}],
    "gpu_containers_runtimes": ["docker", "containerd", "podman"],
    "gpu_containers_version": "1.17",
}
GPUS = ["h100", "a100"]
_UNITS, _PINS = "/etc/systemd/system", "/etc/apt/preferences.d"
_WANTS = f"{_UNITS}/multi-user.target.wants"
_NO_INSTANCES = "nvidia-smi mig -i 0 -dci; nvidia-smi mig -i 0 -dgi"
_SPEC, _RENEW = "/var/run/cdi/nvidia.yaml", "nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.yaml"
_TOOLKIT = (
    "nvidia-container-toolkit nvidia-container-toolkit-base libnvidia-container-tools libnvidia-container1"
)
_MIG_ON_A100 = "nvidia-smi -i 1 -mig 1"
_A100_WORKS = "export CUDA_VISIBLE_DEVICES=1; " + cuda_gives(1).replace("su -", "su")
_TO_NVIDIAS_SERVICE = f"""sed -i s/1.17.8/1.19.1/ {_PINS}/debuglab-containers; apt-get install -y {_TOOLKIT}
rm {_UNITS}/debuglab-cdi.service {_WANTS}/debuglab-cdi.service"""
_DUMP = "containerd config dump | grep"


def _stays(pattern):
    return f"apt-get --simulate dist-upgrade >/run/upgrade; ! grep -E '^(Inst|Remv) {pattern}' /run/upgrade"


def _pin(file, package, version):
    return f"printf 'Package: {package}\\nPin: version {version}\\nPin-Priority: 1002\\n' >{_PINS}/{file}"


PROBES = {
    "mig": "[ \"$(nvidia-smi -L | awk '$1 == \"MIG\" { print $2 }' | sort | xargs)\" = '2g.20gb 2g.20gb 3g.40gb' ]",
    "power": "[ $(nvidia-smi --query-gpu=power.limit --format=csv,noheader | grep -c '^350.00 W') = 2 ]",
    "persistenced": "pgrep nvidia-persiste",
    "imex": "pgrep nvidia-imex",
    "dcgm": "pgrep nv-hostengine",
    "peermem": "test -d /sys/module/nvidia_peermem",
    "kernel": _stays("linux-"),
    "toolkit hold": _stays("(lib)?nvidia-container"),
    "toolkit": "test -x /usr/bin/nvidia-container-runtime-hook; grep -q 1.17.8 /usr/bin/nvidia-ctk",
    # A MIG instance by its UUID, and the driver's library.
    "container": with_podman(
        "podman run --rm --device nvidia.com/gpu=$(nvidia-smi -L | grep -om1 'MIG-[^)]*') localhost/busybox "
        "ls /dev/nvidia0 /usr/lib/x86_64-linux-gnu/libcuda.so.580.82.07"
    ),
    "docker": "grep nvidia-container-runtime /etc/docker/daemon.json; grep 'log-level' /etc/docker/daemon.json",
    "containerd": f"{_DUMP} 'BinaryName = \"/usr/bin/nvidia-container-runtime'; {_DUMP} runtimes.runc.options",
}

ROWS = {
    "instances-destroyed": Row("gpu.mig drift", "mig", f"{_NO_INSTANCES}; {_RENEW}", group="b"),
    "other-instances": Row(
        "gpu.mig drift", "mig", f"{_NO_INSTANCES}; nvidia-smi mig -i 0 -cgi 7g.80gb -C; {_RENEW}"
    ),
    "instances-by-hand": Row("", "mig", f"{_NO_INSTANCES}; nvidia-smi mig -i 0 -cgi 14,14,9 -C; {_RENEW}"),
    "mig-by-hand-does-not-last": Row(
        "boot.mig blocked", _A100_WORKS, f"{_MIG_ON_A100}; nvidia-smi mig -i 1 -cgi 7g.40gb -C; {_RENEW}"
    ),
    "server-mig-without-instances": Row("driver.cuda_init blocked", _A100_WORKS, f"{_MIG_ON_A100}; {_RENEW}"),
    "mig-manager": Row(
        "gpu.mig_owner blocked",
        f"[ ! -h {_WANTS}/nvidia-mig-manager.service ]",
        f"ln -s /usr/lib/systemd/system/nvidia-mig-manager.service {_WANTS}/",
    ),
    "power-raised": Row("gpu.power_limit drift", "power", "nvidia-smi -i 1 -pl 400"),
    "power-lost-at-boot": Row(
        "gpu.modes_at_boot drift", "power", "sed -i s/350/300/ /etc/debuglab/gpu-modes.json", group="b"
    ),
    # The driver's services
    "persistenced-disabled": Row(
        "driver.persistenced drift", "persistenced", f"rm {_WANTS}/nvidia-persistenced.service"
    ),
    "persistenced-masked": Row(
        "driver.persistenced blocked", "persistenced", f"ln -s /dev/null {_UNITS}/nvidia-persistenced.service"
    ),
    "imex-disabled": Row("driver.imex drift", "imex", f"rm {_WANTS}/nvidia-imex.service"),
    "imex-without-nodes": Row("driver.imex blocked", "imex", "rm -r /etc/nvidia-imex; pkill nvidia-imex"),
    "dcgm-removed": Row("driver.dcgm drift", "dcgm", "apt-get purge -y datacenter-gpu-manager-4-core"),
    "peermem-unlisted": Row(
        "driver.peermem drift", "peermem", "rm /etc/modules-load.d/debuglab-peermem.conf"
    ),
    "peermem-by-hand": Row(
        "", "peermem", "cd /etc/modules-load.d; rm debuglab-peermem.conf; echo nvidia_peermem >rdma.conf"
    ),
    "kernel-released": Row("driver.kernel_hold drift", "kernel", f"rm {_PINS}/debuglab-kernel"),
    "kernel-pinned-up": Row("driver.kernel_hold blocked", "kernel", _pin("a", "linux-image-standin", "6.2*")),
    "kernel-held-by-hand": Row(
        "", "kernel", f"rm {_PINS}/debuglab-kernel; apt-mark hold linux-image-standin"
    ),
    # Containers
    "repository-deleted": Row(
        "containers.repository drift",
        "apt-get update --error-on=any; apt-cache madison libnvidia-container1 | grep repos",
        "rm /etc/apt/sources.list.d/cuda-*; apt-get update",
        variables={"nvidia_driver_managed": False, "nvidia_driver_version": None},
        group="c",
    ),
    "hook-removed": Row("containers.packages drift", "toolkit", "dpkg --purge nvidia-container-toolkit"),
    "hook-deleted": Row(
        "containers.version drift", "toolkit", "rm /usr/bin/nvidia-container-runtime-hook", group="b"
    ),
    "toolkit-released": Row("containers.hold drift", "toolkit hold", f"rm {_PINS}/debuglab-containers"),
    "toolkit-pinned-up": Row("containers.hold blocked", "toolkit hold", _pin("a", _TOOLKIT, "1.19*")),
    "toolkit-held-by-hand": Row(
        "", "toolkit hold", f"rm {_PINS}/debuglab-containers; apt-mark hold {_TOOLKIT}"
    ),
    "spec-deleted": Row("containers.cdi drift", "container", f"rm {_SPEC}", group="c"),
    "spec-of-an-old-driver": Row(
        "containers.cdi drift", "container", f"sed -i s/580.82.07/570.172.08/ {_SPEC}"
    ),
    "spec-of-other-instances": Row(
        "containers.cdi drift", "container", f"sed -i s/MIG-/MIG-0/ {_SPEC}", group="b"
    ),
    "spec-too-new-for-podman": Row(
        "containers.cdi drift",
        "container",
        f"python3 -B /opt/standin/ctk.py 1.19.1 cdi generate --output={_SPEC}",
        group="d",
    ),
    "cdi-spec-cut-short": Row(
        "containers.cdi drift", "container", f"sed -i '/mounts:/,$d' {_SPEC}", group="d"
    ),
    "cdi-spec-with-a-tab": Row(
        "containers.cdi drift", "container", f"sed -i 's/^    mounts:/\\tmounts:/' {_SPEC}"
    ),
    "cdi-left-to-nvidias-service": Row(
        "containers.cdi_at_boot drift",
        "container",
        _TO_NVIDIAS_SERVICE,
        {"gpu_containers_version": "1.19"},
        "f",
    ),
    "spec-twice": Row("containers.cdi blocked", "container", f"cp {_SPEC} /var/run/cdi/copy.yaml"),
    "stale-spec-beneath-ours": Row(
        "", "container", f"mkdir -p /etc/cdi; sed s/580.82.07/570.172.08/ {_SPEC} >/etc/cdi/nvidia.yaml"
    ),
    "spec-lost-at-boot": Row(
        "containers.cdi_at_boot drift", "container", f"rm {_WANTS}/debuglab-cdi.service"
    ),
    "spec-service-emptied": Row(
        "containers.cdi_at_boot blocked",
        "container",
        f"cd {_UNITS}; mkdir debuglab-cdi.service.d; printf '[Service]\\nExecStart=\\n' >debuglab-cdi.service.d/a.conf",
    ),
    "docker-rewritten": Row(
        "containers.docker drift", "docker", """echo '{"log-level": "warn"}' >/etc/docker/daemon.json"""
    ),
    "docker-damaged": Row("containers.engines blocked", "docker", "echo '{' >/etc/docker/daemon.json"),
    "containerd-rewritten": Row(
        "containers.containerd drift",
        "containerd",
        "sed -i '/BEGIN debuglab/,$d' /etc/containerd/config.toml",
    ),
    "containerd-saved-from-a-dump": Row(
        "containers.containerd drift",
        "containerd",
        "cd /etc/containerd; echo 'version = 2' >config.toml; containerd config dump >new; mv new config.toml",
        group="b",
    ),
    "containerd-by-hand": Row("", "containerd", "sed -i /debuglab/d /etc/containerd/config.toml"),
    "containers-unwanted": Row(
        "containers.removed drift",
        "! ls /usr/bin/nvidia-ctk && ! grep nvidia /etc/docker/daemon.json /etc/containerd/config.toml",
        variables={"gpu_containers_state": "absent"},
        group="e",
    ),
}
