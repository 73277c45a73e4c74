"""A qemu guest on a lab's network, for what needs a kernel of its own: modules, sysctls, systemd, reboots.

It runs under software emulation. qemu loads the kernel and the initramfs from the image, so a boot
loader, and an initramfs that the guest rebuilds, play no part.
"""

import subprocess
import time

from . import cache, images, network, processes
from .host import HERE

_NUMBER = 2
_STANDIN_UNIT = """
[Unit]
Description=Stand-in GPUs
DefaultDependencies=no
After=systemd-udev-trigger.service systemd-modules-load.service local-fs.target
Before=sysinit.target
[Service]
Type=oneshot
ExecStart=/opt/standin/standin boot
[Install]
WantedBy=sysinit.target
"""
IMAGE = images.Image(
    "guest",
    "linux-headers-amd64 dkms nftables libpam-systemd",
    f"""
rm /usr/sbin/policy-rc.d
sed -i /UsePAM/d /etc/ssh/sshd_config.d/lab.conf
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
echo '{_STANDIN_UNIT}' >/etc/systemd/system/standin.service
printf '[Match]\\nType=ether\\n[Network]\\nAddress={network.ipv4(_NUMBER)}/16\\n' \
    >/etc/systemd/network/lab.network
systemctl enable standin.service systemd-networkd.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer
standin fit h100 h100
echo MODULES=list >/etc/initramfs-tools/conf.d/small
printf 'virtio_pci\\nvirtio_blk\\next4\\n' >>/etc/initramfs-tools/modules
update-initramfs -u
""",
    parent=images.KERNEL,
)


def _disk(lab, image):
    layers = image.layers(lab)
    script = f"""
mkdir root
mount -t overlay overlay -o lowerdir={":".join(map(str, layers))} root
mount --bind {HERE / "standin"} root/opt/standin
cp root/boot/vmlinuz-* kernel
cp root/boot/initrd.img-* initrd
mke2fs -q -t ext4 -d root disk 4G
"""
    standin = "".join(file.read_text() for file in sorted((HERE / "standin").glob("*")) if file.is_file())
    command = ["unshare", "--mount", "sh", "-ec", script]
    return cache.cached(
        f"disk-of-{image.name}", script + standin, lambda folder: processes.output(command, cwd=folder)
    )


class Guest:
    """A lab can have only one guest."""

    name = "guest"
    address = network.ipv4(_NUMBER)

    def __init__(self, lab, image=IMAGE):
        self._lab = lab
        disk = _disk(lab, image)
        changes = lab.folder / "guest.qcow2"
        processes.output(["qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", disk / "disk", changes])
        processes.output(
            lab.command("sh", "-ec", "ip tuntap add guest mode tap; ip link set guest master lab up")
        )
        options = {
            "-accel": "tcg",
            "-m": "1536",
            "-smp": "2",
            "-display": "none",
            "-serial": f"file:{lab.folder / 'console'}",
            "-kernel": disk / "kernel",
            "-initrd": disk / "initrd",
            "-append": "root=/dev/vda rw console=ttyS0 mitigations=off quiet",
            "-drive": f"file={changes},if=virtio,cache=unsafe",
            "-nic": "tap,ifname=guest,script=no,downscript=no,model=virtio-net-pci",
        }
        # In the lab's PID namespace it ends with the lab.
        inside = ["nsenter", "--target", str(lab.pid), "--net", "--pid"]
        arguments = [str(word) for pair in options.items() for word in pair]
        processes.output([*inside, "qemu-system-x86_64", "-daemonize", *arguments])
        self.wait()

    def _ssh(self, script):
        return [
            self._lab.folder / "ssh",
            "-o",
            "ConnectTimeout=10",
            f"root@{self.address}",
            f"set -e\n{script}",
        ]

    def run(self, script):
        return processes.output(self._ssh(script))

    def succeeds(self, script):
        return (
            subprocess.run(
                self._ssh(script), stdin=subprocess.DEVNULL, capture_output=True, check=False
            ).returncode
            == 0
        )

    def wait(self):
        deadline = time.monotonic() + 600
        while not self.succeeds(
            "systemctl is-system-running --wait || systemctl is-active multi-user.target"
        ):
            if time.monotonic() > deadline:
                raise TimeoutError((self._lab.folder / "console").read_text()[-4000:])
            time.sleep(2)
