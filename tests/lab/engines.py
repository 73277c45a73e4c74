"""Debian's own Podman, crun, containerd and Docker, on a host with stand-in device nodes."""

import os
import stat

from . import images

PACKAGES = "podman crun containerd docker.io busybox-static"
# A host has no cgroups and no network for containers.
IMAGE = images.Image(
    "engines",
    PACKAGES,
    """
mkdir -p /srv/image/bin /srv/image/tmp /srv/empty
chmod 1777 /srv/image/tmp
cp /bin/busybox /srv/image/bin
for tool in $(busybox --list | grep -vx busybox); do ln -s busybox /srv/image/bin/$tool; done
tar -C /srv/image -cf /srv/image.tar .
cat >/etc/containers/storage.conf <<END
[storage]
driver = "vfs"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
END
cat >/etc/containers/containers.conf <<END
[containers]
cgroups = "disabled"
netns = "none"
default_sysctls = []
default_ulimits = []
volumes = ["/srv/empty:/sys/fs/cgroup"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
END
""",
)
_FOR_CRUN = "mkdir -p /sys/fs/cgroup; mountpoint -q /sys/fs/cgroup || mount -t tmpfs tmpfs /sys/fs/cgroup"
_IMPORT = "podman image exists localhost/busybox || podman import --quiet /srv/image.tar localhost/busybox >/dev/null"


def add_device_nodes(host, gpus):
    """Create the device nodes. Each is /dev/null under another name."""
    for name in ("nvidiactl", *(f"nvidia{index}" for index in range(gpus))):
        os.mknod(host.path(f"/dev/{name}"), stat.S_IFCHR, os.makedev(1, 3))
        host.path(f"/dev/{name}").chmod(0o666)


def with_podman(script):
    """For a host's `run` with `may_mount`."""
    return f"{_FOR_CRUN}\n{_IMPORT}\n{script}"


def start_exporter(host, name="dcgm-exporter", gpus=1):
    """Start a real container that keeps the GPU device open, as a monitor does. It survives `standin boot`."""
    if not host.path("/dev/nvidiactl").exists():
        add_device_nodes(host, gpus)
    if not host.path("/dev/nvidia-uvm").exists():
        host.write("/dev/nvidia-uvm", "\0" * 4096, 0o666)
    nodes = " ".join(f"--device /dev/nvidia{suffix}" for suffix in ("ctl", *range(gpus)))
    options = f"--detach --name {name} {nodes} --volume /dev/nvidia-uvm:/dev/nvidia-uvm"
    program = "exec sleep 2147483647 3</dev/nvidia-uvm"
    host.run(with_podman(f"podman run {options} localhost/busybox sh -c '{program}'"), may_mount=True)
