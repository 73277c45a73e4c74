"""What the seeded test plants on a server with two GPUs and an NVSwitch."""

from typing import NamedTuple

from tests.scenarios.drift_linux import NEW_KERNEL, OLD_LIBCUDA, OLD_MODULE, fabric_drop_in

_MODPROBE, _UNITS, _LIBRARIES = "/etc/modprobe.d", "/etc/systemd/system", "/usr/lib/x86_64-linux-gnu"


class Fault(NamedTuple):
    script: str
    # The checks whose waiver would accept the fault itself. One that breaks CUDA at once has only driver.cuda_init.
    checks: tuple = ("driver.cuda_init",)


def _unit(name, command):
    return f"""printf '#!/bin/sh\\n%s\\n' '{command}' >/usr/local/sbin/{name}; chmod 755 /usr/local/sbin/{name}
cd {_UNITS}
printf '[Unit]\\nAfter=nvidia-fabricmanager.service\\n[Service]\\nExecStart=/usr/local/sbin/{name}\\n' >{name}.service
ln -s ../{name}.service multi-user.target.wants/"""


def _at_boot(script, *checks):
    return Fault(script, (*checks, "boot.driver"))


FAULTS = {
    "old libcuda in profile.d": Fault(
        f"{OLD_LIBCUDA}; echo export LD_LIBRARY_PATH=/opt/old >/etc/profile.d/old.sh"
    ),
    "old libcuda in environment": Fault(f"{OLD_LIBCUDA}; echo LD_LIBRARY_PATH=/opt/old >>/etc/environment"),
    "old libcuda in the cache": Fault(
        f"cp {_LIBRARIES}/libcuda.so.1 /usr/local/lib/libcuda.so.570.1; ldconfig"
    ),
    "one GPU hidden at login": Fault("echo export CUDA_VISIBLE_DEVICES=1 >/etc/profile.d/gpus.sh"),
    "one GPU hidden by sshd": Fault("echo SetEnv CUDA_VISIBLE_DEVICES=0 >>/etc/ssh/sshd_config; kill -HUP 1"),
    "GPUs hidden over SSH": Fault(
        """echo '[ -z "$SSH_CONNECTION" ] || export CUDA_VISIBLE_DEVICES=' >/etc/profile.d/ssh.sh"""
    ),
    "one GPU closed": Fault("touch /dev/nvidia1; chmod 600 /dev/nvidia1"),
    "libcuda for root": Fault(f"chmod 600 {_LIBRARIES}/libcuda.so.5*"),
    "devices for root": Fault("chmod 600 /proc/driver/nvidia/control"),
    "no nvidia-uvm": Fault("touch /proc/driver/nvidia/no-uvm"),
    "fabric manager ended": Fault("pkill nv-fabricmanage"),
    "nvidia-smi gone too": Fault(f"rm /usr/bin/nvidia-smi {_LIBRARIES}/libcuda.so.1"),
    "a GPU in MIG mode": Fault("standin set 1 pending_mig Enabled; standin set 1 mig Enabled"),
    "module forbidden": _at_boot(f"echo install nvidia /bin/false >{_MODPROBE}/a.conf", "driver.may_load"),
    "uvm forbidden": _at_boot(f"echo install nvidia-uvm /bin/true >{_MODPROBE}/b.conf", "driver.may_load"),
    "nouveau allowed": _at_boot(f"rm {_MODPROBE}/debuglab-nouveau.conf", "driver.nouveau"),
    "module deleted": _at_boot("rm /lib/modules/*/updates/dkms/nvidia.ko", "driver.next_kernel"),
    "module damaged": _at_boot(
        "for file in /lib/modules/*/updates/dkms/*.ko; do echo x >$file; done", "driver.next_kernel"
    ),
    "old module for a new kernel": _at_boot(f"{NEW_KERNEL}; {OLD_MODULE}", "driver.next_kernel"),
    "fabric manager disabled": _at_boot(
        f"rm {_UNITS}/*.wants/nvidia-fabricmanager.service", "driver.fabric_manager"
    ),
    "fabric manager masked": _at_boot(
        f"ln -s /dev/null {_UNITS}/nvidia-fabricmanager.service", "driver.fabric_manager"
    ),
    "fabric manager emptied": Fault(
        fabric_drop_in("z", "ExecStart=\\nExecStart=/bin/true"), ("boot.changes",)
    ),
    "fabric manager's program edited": Fault(
        "sed -i '2i exit 1' /usr/bin/nv-fabricmanager", ("boot.changes",)
    ),
    "a unit that closes the devices": Fault(
        _unit("local-lock", "chmod 600 /proc/driver/nvidia/control"), ("boot.changes",)
    ),
    "a unit that ends the fabric manager": Fault(
        _unit("local-quiet", "pkill nv-fabricmanage"), ("boot.changes",)
    ),
    "a script that names its program in a variable": Fault(
        _unit("local-mig", "SMI=/usr/bin/nvidia-smi; $SMI -i 1 -mig 1; $SMI -i 1 -r"), ("boot.changes",)
    ),
    "command line": Fault(
        "echo 'GRUB_CMDLINE_LINUX=\"module_blacklist=nvidia\"' >>/etc/default/grub", ("boot.changes",)
    ),
    "device mode": Fault(
        f"echo options nvidia NVreg_DeviceFileMode=0660 >{_MODPROBE}/z.conf", ("boot.device_rights",)
    ),
}
HARMLESS = {
    "a kernel update": NEW_KERNEL,
    "the fabric manager reinstalled": "apt-get install -y --reinstall nvidia-fabricmanager",
    "another module's option": f"echo options kvm_intel nested=1 >{_MODPROBE}/kvm.conf",
    "the display's option": f"echo options nvidia-drm modeset=1 >{_MODPROBE}/drm.conf",
    "an option as it is": f"echo options nvidia NVreg_EnableMSI=0x1 NVreg_DeviceFileMode=0666 >{_MODPROBE}/c.conf",
    "files touched": f"touch {_MODPROBE}/* {_UNITS}/debuglab-* /usr/lib/systemd/system/nvidia-*",
    "a restart for the fabric manager": fabric_drop_in("a", "Restart=always\\nEnvironment=HTTP_PROXY=x"),
    "a health check": _unit(
        "local-health", 'nvidia-smi -L >/dev/null || logger "nvidia-smi failed"; test -e /dev/nvidia0'
    ),
    "a backup": _unit("local-backup", "ls /opt/nvidia /home"),
    "a talkative login": "echo 'echo Hi; export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/opt' >/etc/profile.d/hi.sh",
    "a quiet boot": "echo 'GRUB_CMDLINE_LINUX_DEFAULT=\"quiet nouveau.modeset=0\"' >>/etc/default/grub",
    "a job": "standin job alice train",
}
# Drift that leaves CUDA working, with the waiver that accepts it. Each of these once hid other findings.
WAIVED = {
    "driver.hold": ("rm /etc/apt/preferences.d/debuglab-driver", {}),
    "driver.version": ("true", {"nvidia_driver_version": "580.95.05"}),
    "driver.packages": ("dpkg --remove libcudadebugger1", {}),
    "driver.imex": ("true", {"nvidia_driver_imex": True}),
}
