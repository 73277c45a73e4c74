"""The Linux drift matrix. For each setting: ours removed, ours overridden, and the same effect by hand.

The firewall's rows are in firewall_rows.py.
"""

import shlex
from dataclasses import dataclass, field

# What the conforming host was provisioned with.
CONFORMING = {
    "nvidia_driver_version": "580.82.07",
    "nvidia_driver_module_options": ["NVreg_EnableGpuFirmware=0"],
    "cuda_toolkit_version": "13.0",
    "cuda_toolkit_extra_versions": ["12.2"],
    "gpu_mode_ecc": True,
    "gpu_mode_compute_mode": "default",
    "debug_access_users": ["alice"],
    "debug_access_cuda_gdb_settings": {"api_failures": "stop"},
    "debug_firewall_managed": False,
}
_LIBRARIES = "/usr/lib/x86_64-linux-gnu"
_BIN = "/usr/local/cuda-13.0/bin"
_FORCE = "apt-get install -y --allow-downgrades -o Dir::Etc::preferencesparts=/nonexistent"
_SOURCE = "/etc/apt/sources.list.d/cuda-debian12-x86_64.list"
_PINS, _MODPROBE, _UNITS = "/etc/apt/preferences.d", "/etc/modprobe.d", "/etc/systemd/system"
_NO_DRIVER = {"nvidia_driver_managed": False, "nvidia_driver_version": None}
_ACCESS_LEFT_AS_IT_IS = {
    "debug_access_managed": False,
    "debuglab_waivers": [{"check": "host.grants", "reason": "The debugger is going.", "until": "2999-01-01"}],
}
_ALICE = "runuser -u alice --"
_START_FILE = "/home/alice/.cuda-gdbinit"


def asking_cuda(count):
    """A command that succeeds if CUDA starts, and gives this many devices."""
    ask = (
        "import ctypes; cuda, count = ctypes.CDLL('libcuda.so.1'), ctypes.c_int();"
        f" exit(cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)) or count.value != {count})"
    )
    return shlex.join(["python3", "-c", ask])


def cuda_gives(count):
    return f"su - alice -c {shlex.quote(asking_cuda(count))}"


def waiving(*checks):
    return {"debuglab_waivers": [{"check": id, "reason": "known", "until": "2999-01-01"} for id in checks]}


def _gpus_report(field, value):
    return f"[ $(nvidia-smi -q -x | grep -c '<{field}>{value}<') = 2 ]"


# Whether the host works, asked of the host itself and never of debuglab. Each must succeed.
PROBES = {
    "cuda": f"nvidia-smi -L; {cuda_gives(2)}",
    "driver": "grep 580.82.07 /proc/driver/nvidia/version\n"
    "[ $(dpkg-query -Wf '${db:Status-Status} ${Version}\\n' '*nvidia*' 'libcuda*' |"
    " grep ' 5[0-9][0-9]\\.' | sort -u | wc -l) = 1 ]",
    "debugger library": f"test -e {_LIBRARIES}/libcudadebugger.so.1",
    "repository": "apt-get update --error-on=any; apt-cache madison cuda-nvcc-13-1 | grep repos",
    "hold": "apt-get --simulate dist-upgrade >/run/upgrade; ! grep -E '^(Inst|Remv) (nvidia|libcuda)' /run/upgrade",
    "option": "grep -x 'EnableGpuFirmware: 0' /proc/driver/nvidia/params",
    "nvcc": "su - alice -c 'nvcc --version' | grep 'release 13.0'",
    "libraries": "dpkg --status cuda-libraries-dev-13-0",
    "compiler": "[ $(/usr/local/cuda-12.2/nvvm/bin/g++ -dumpversion) -le 12 ]",
    "tools": f"for tool in cuda-gdb nvdisasm ncu; do {_ALICE} {_BIN}/$tool --version | grep 13.0; done",
    "persistence": _gpus_report("persistence_mode", "Enabled"),
    "ecc": _gpus_report("current_ecc", "Enabled"),
    "compute mode": _gpus_report("compute_mode", "Default"),
    "counters": "grep -x 'RmProfilingAdminOnly: 0' /proc/driver/nvidia/params",
    "attach": "[ $(sysctl -n kernel.yama.ptrace_scope) = 0 ]",
    "perf": "[ $(sysctl -n kernel.perf_event_paranoid) -le 2 ]",
    # As cuda-gdb does for each user.
    "folder": "for user in alice admin; do\n"
    "runuser -u $user -- sh -c 'umask 0; mkdir -p /tmp/cuda-dbg/$$; rmdir /tmp/cuda-dbg/$$ || exit'; done",
    "start file": f"cd /home/alice; sed -n 's/^source //p' {_START_FILE} | xargs cat {_START_FILE} |\n"
    'awk \'$3 == "api_failures" { value = $4 } END { exit value != "stop" }\'',
}


@dataclass(frozen=True)
class Row:
    finding: str
    """Check and status. With none, the host works."""
    probe: str
    """A name in PROBES, or a script."""
    script: str = "true"
    """Run as root on a copy of the conforming host."""
    variables: dict = field(default_factory=dict)
    """Changes to the inventory, for drift that comes of asking for something else."""
    group: str = "a"
    """Drift is repaired on one host for each group, which has the faults of all its rows."""
    unseen: tuple = ()
    """Prefixes of checks that may be `unknown` meanwhile, because the fault hides what they look at."""


_CUDA = ("driver.cuda_init",)
OLD_LIBCUDA = f"""mkdir -p /opt/old; cp {_LIBRARIES}/libcuda.so.1 /opt/old/libcuda.so.570.1
ln -sf libcuda.so.570.1 /opt/old/libcuda.so.1"""
NEW_KERNEL = "apt-get install -y linux-headers-6.1.0-2-standin linux-image-6.1.0-2-standin"
OLD_MODULE = "sed -i s/580.82.07/570.172.08/ /lib/modules/6.1.0-2*/updates/dkms/nvidia.ko"
_SITES_POLICY = f"""echo MODE=DEFAULT >/etc/default/policy; cd {_UNITS}
printf '. /etc/default/policy\\nnvidia-smi -c $MODE\\n' >/opt/policy.sh
printf '[Unit]\\nAfter=debuglab-gpu-modes.service\\n[Service]\\nExecStart=/bin/sh /opt/policy.sh\\n' >local-a.service
ln -s ../local-a.service multi-user.target.wants"""


def fabric_drop_in(name, settings):
    folder = f"{_UNITS}/nvidia-fabricmanager.service.d"
    return f"mkdir -p {folder}; printf '[Service]\\n{settings}\\n' >{folder}/{name}.conf"


ROWS = {
    # The repository
    "source-deleted": Row("driver.repository drift", "repository", f"rm {_SOURCE}"),
    "stale-key": Row(
        "driver.repository drift",
        "repository",
        "cp /usr/share/keyrings/debian-archive-bookworm-stable.gpg /usr/share/keyrings/cuda-archive-keyring.gpg",
        group="b",
    ),
    "source-by-hand": Row("", "repository", f"mv {_SOURCE} /etc/apt/sources.list.d/site.list"),
    "built-without-a-source": Row("", "nvcc", f"rm -r {_SOURCE} /var/lib/debuglab"),
    "toolkit-source-deleted": Row(
        "toolkit.repository drift", "repository", f"rm {_SOURCE}", _NO_DRIVER, "no-driver"
    ),
    "tools-source-deleted": Row(
        "nsight.repository drift",
        "repository",
        f"rm {_SOURCE}",
        _NO_DRIVER | {"cuda_toolkit_source": "existing", "nsight_source": "packages"},
        "tools-only",
    ),
    # The driver's packages
    "other-driver-wanted": Row(
        "driver.version drift",
        "grep 580.95.05 /proc/driver/nvidia/version",
        variables={"nvidia_driver_version": "580.95.05"},
        group="other",
    ),
    "mixed-set": Row(
        "driver.packages drift", "driver", f"{_FORCE} nvidia-kernel-support=590.48.01-1", group="b"
    ),
    "package-removed": Row(
        "driver.packages drift", "debugger library", "dpkg --remove libcudadebugger1", group="b"
    ),
    "library-deleted": Row(
        "driver.debugger_library drift", "debugger library", f"rm {_LIBRARIES}/libcudadebugger.so.*"
    ),
    "libcuda-dangling": Row(
        "driver.files drift", "cuda", f"ln -sf gone {_LIBRARIES}/libcuda.so.1", unseen=_CUDA
    ),
    "libcuda-for-root": Row(
        "driver.files drift", "cuda", f"chmod 600 {_LIBRARIES}/libcuda.so.5*", group="c", unseen=_CUDA
    ),
    "libcuda-shadowed": Row(
        "driver.cuda_init blocked",
        "cuda",
        f"cp {_LIBRARIES}/libcuda.so.1 /usr/local/lib/libcuda.so.570.1; ldconfig",
    ),
    "stale-libcuda-on-library-path": Row(
        "driver.cuda_init blocked",
        "cuda",
        f"{OLD_LIBCUDA}; echo export LD_LIBRARY_PATH=/opt/old >/etc/profile.d/site.sh",
    ),
    "waiver-hides-dead-cuda": Row(
        "driver.cuda_init blocked",
        "cuda",
        f"rm {_PINS}/debuglab-driver; echo install nvidia-uvm /bin/true >{_MODPROBE}/site.conf; standin boot",
        waiving("driver.hold", "driver.may_load"),
    ),
    "device-mode-at-next-boot": Row(
        "boot.device_rights blocked",
        "cuda",
        f"echo options nvidia NVreg_DeviceFileMode=0660 >{_MODPROBE}/site.conf",
    ),
    "settings-of-a-sites-unit-changed": Row(
        "boot.changes unknown",
        "compute mode",
        f"{_SITES_POLICY}; standin boot; echo MODE=PROHIBITED >/etc/default/policy",
    ),
    "prohibition-undone-by-hand": Row(
        "boot.changes unknown",
        "compute mode",
        f"{_SITES_POLICY.replace('$MODE', 'PROHIBITED')}; standin boot; nvidia-smi -c DEFAULT",
    ),
    "devices-for-root": Row(
        "driver.cuda_init blocked",
        "cuda",
        f"echo options nvidia NVreg_DeviceFileMode=0660 >{_MODPROBE}/site.conf; standin boot",
    ),
    # The hold
    "hold-lifted": Row("driver.hold drift", "hold", f"rm {_PINS}/debuglab-driver"),
    "earlier-pin": Row(
        "driver.hold blocked",
        "hold",
        f"printf 'Package: *nvidia* libcuda*\\nPin: release l=NVIDIA CUDA\\nPin-Priority: 700\\n' >{_PINS}/00-site",
    ),
    "branch-pin-only": Row(
        "driver.hold drift",
        "hold",
        f"rm {_PINS}/debuglab-driver\n"
        f"printf 'Package: *nvidia* libcuda*\\nPin: version 580*\\nPin-Priority: 1000\\n' >{_PINS}/nvidia-driver-pin",
        group="c",
    ),
    "pin-by-hand": Row(
        "",
        "hold",
        f"rm {_PINS}/debuglab-driver\n"
        f"printf 'Package: /nvidia|libcuda/\\nPin: version 580.82.*\\nPin-Priority: 990\\n' >{_PINS}/site.pref",
    ),
    "held-by-hand": Row(
        "",
        "hold",
        f"rm {_PINS}/debuglab-driver; dpkg-query -W | awk '$2 ~ /^580/ {{ print $1 }}' | xargs apt-mark hold",
    ),
    # The fabric manager
    "fabric-upgraded": Row(
        "driver.fabric_manager drift", "cuda", f"{_FORCE} nvidia-fabricmanager=590.48.01-1", group="b"
    ),
    "fabric-disabled": Row(
        "driver.fabric_manager drift", "cuda", f"rm {_UNITS}/*.wants/nvidia-fabricmanager.service"
    ),
    "fabric-masked": Row(
        "driver.fabric_manager blocked", "cuda", f"ln -s /dev/null {_UNITS}/nvidia-fabricmanager.service"
    ),
    "fabric-manager-emptied-by-drop-in": Row(
        "boot.changes unknown", "cuda", fabric_drop_in("site", "ExecStart=\\nExecStart=/bin/true")
    ),
    "fabric-enabled-by-hand": Row(
        "",
        "cuda",
        f"ln -sf /lib/systemd/system/nvidia-fabricmanager.service {_UNITS}/multi-user.target.wants",
    ),
    # The kernel's modules
    "nouveau-allowed": Row("driver.nouveau drift", "cuda", f"rm {_MODPROBE}/debuglab-nouveau.conf"),
    "nouveau-banned-by-hand": Row(
        "",
        "cuda",
        f"rm {_MODPROBE}/debuglab-nouveau.conf; echo install nouveau /bin/false >{_MODPROBE}/site.conf",
    ),
    "nvidia-forbidden": Row(
        "driver.may_load blocked", "cuda", f"echo install nvidia /bin/false >{_MODPROBE}/site.conf"
    ),
    "uvm-forbidden": Row(
        "driver.may_load blocked", "cuda", f"echo install nvidia-uvm /bin/true >{_MODPROBE}/site.conf"
    ),
    "option-edited": Row(
        "driver.module_options drift", "option", f"sed -i s/=0/=1/ {_MODPROBE}/debuglab-nvidia.conf"
    ),
    "option-overridden": Row(
        "driver.module_options blocked",
        "option",
        f"echo options nvidia NVreg_EnableGpuFirmware=1 >{_MODPROBE}/site.conf",
    ),
    "option-not-in-loaded-module": Row(
        "driver.module_options blocked", "option", "sed -i '/GpuFirmware/s/0/18/' /proc/driver/nvidia/params"
    ),
    "option-by-hand": Row("", "option", f"mv {_MODPROBE}/debuglab-nvidia.conf {_MODPROBE}/site.conf"),
    "kernel-without-headers": Row(
        "driver.next_kernel drift", "cuda", "apt-get install -y linux-image-6.1.0-2-standin", group="c"
    ),
    "next-kernel-has-old-module": Row(
        "driver.next_kernel drift", "cuda", f"{NEW_KERNEL}; {OLD_MODULE}", group="no-toolkit"
    ),
    "module-deleted": Row("driver.next_kernel drift", "cuda", "rm /lib/modules/*/updates/dkms/nvidia.ko"),
    "driver-unwanted": Row(
        "driver.removed drift",
        "! dpkg --status libcuda1",
        variables={
            "debuglab_profile": "local",
            "nvidia_driver_managed": True,
            "nvidia_driver_state": "absent",
            "gpu_mode_managed": False,
            "debug_access_managed": False,
            "cuda_toolkit_source": "existing",
            "cuda_toolkit_extra_versions": [],
        },
        group="removed",
        unseen=("gpu.", "health."),
    ),
    # The toolkit
    "nvcc-deleted": Row(
        "toolkit.installed drift",
        "nvcc",
        f"rm {_BIN}/nvcc",
        group="b",
        unseen=("nsight.", "access.settings_valid"),
    ),
    "nvcc-for-root": Row("toolkit.packages drift", "nvcc", f"chmod 700 {_BIN}/nvcc", group="c"),
    "toolkit-for-root": Row("toolkit.usable blocked", "nvcc", "chmod 700 /usr/local/cuda-13.0"),
    "libraries-removed": Row("toolkit.packages drift", "libraries", "dpkg --remove cuda-libraries-dev-13-0"),
    "other-default": Row(
        "toolkit.default drift", "nvcc", "update-alternatives --set cuda /usr/local/cuda-12.2"
    ),
    "off-the-path": Row("toolkit.default drift", "nvcc", "rm /etc/profile.d/debuglab-cuda.sh"),
    "other-nvcc-first": Row(
        "toolkit.default blocked",
        "nvcc",
        "echo 'PATH=/usr/local/cuda-12.2/bin:$PATH' >/etc/profile.d/site.sh",
    ),
    "path-by-hand": Row(
        "", "nvcc", f"rm /etc/profile.d/debuglab-cuda.sh; echo 'PATH=$PATH:{_BIN}' >/etc/profile.d/site.sh"
    ),
    "compiler-too-new": Row("toolkit.host_compiler drift", "compiler", "dpkg --remove g++-12"),
    "toolkit-unwanted": Row(
        "toolkit.removed drift",
        f"! test -e {_BIN}/nvcc",
        variables={"cuda_toolkit_state": "absent", "nsight_managed": False, **_ACCESS_LEFT_AS_IT_IS},
        group="no-toolkit",
    ),
    # The tools
    "profiler-deleted": Row("nsight.tools drift", "tools", f"rm {_BIN}/ncu"),
    "disassembler-removed": Row(
        "nsight.packages drift", "tools", "dpkg --remove cuda-nvdisasm-13-0", group="b"
    ),
    "disassembler-deleted": Row("nsight.packages drift", "tools", f"rm {_BIN}/nvdisasm"),
    "older-debugger": Row(
        "nsight.debugger_matches drift", "tools", f"cp /usr/local/cuda-12.2/bin/cuda-gdb {_BIN}"
    ),
    "tools-unwanted": Row(
        "nsight.removed drift",
        f"! test -e {_BIN}/cuda-gdb",
        variables={"nsight_state": "absent", **_ACCESS_LEFT_AS_IT_IS},
        group="no-tools",
    ),
    # The GPUs' modes
    "persistence-off": Row("gpu.persistence drift", "persistence", "nvidia-smi -i 1 -pm 0"),
    "ecc-off": Row("gpu.ecc drift", "ecc", "nvidia-smi -i 1 -e 0; nvidia-smi -i 1 -r"),
    "exclusive": Row("gpu.compute_mode drift", "compute mode", "nvidia-smi -i 0 -c EXCLUSIVE_PROCESS"),
    "modes-service-disabled": Row(
        "gpu.modes_at_boot drift", "persistence", f"rm {_UNITS}/*.wants/debuglab-gpu-modes.service"
    ),
    "modes-service-emptied": Row(
        "gpu.modes_at_boot blocked",
        "persistence",
        f"cd {_UNITS}; mkdir debuglab-gpu-modes.service.d\n"
        "printf '[Service]\\nExecStart=\\nExecStart=/bin/true\\n' >debuglab-gpu-modes.service.d/site.conf",
    ),
    "modes-need-no-service": Row(
        "",
        f"{_gpus_report('persistence_mode', 'Disabled')}; {PROBES['ecc']}; {PROBES['compute mode']}",
        f"rm -r {_UNITS}/debuglab-* {_UNITS}/*/debuglab-* /etc/debuglab /usr/local/lib/debuglab; standin boot",
        {"gpu_mode_persistence": False},
    ),
    "modes-unwanted": Row(
        "gpu.restored drift",
        _gpus_report("persistence_mode", "Disabled"),
        variables={"gpu_mode_state": "absent"},
        group="no-tools",
    ),
    # Access for ordinary users
    "counters-closed": Row("access.counters drift", "counters", f"rm {_MODPROBE}/debuglab-counters.conf"),
    "counters-overridden": Row(
        "access.counters blocked",
        "counters",
        f"echo options nvidia NVreg_RestrictProfilingToAdminUsers=1 >{_MODPROBE}/site.conf",
    ),
    "counters-by-hand": Row("", "counters", f"mv {_MODPROBE}/debuglab-counters.conf {_MODPROBE}/site.conf"),
    "ptrace-raised": Row("access.attach drift", "attach", "sysctl -w kernel.yama.ptrace_scope=1", group="c"),
    "ptrace-not-kept": Row("access.attach drift", "attach", "rm /etc/sysctl.d/90-ptrace-debuglab.conf"),
    "sysctl-set-only-live": Row(
        "access.attach drift",
        "attach",
        "rm -f /etc/sysctl.d/90-ptrace-debuglab.conf /var/lib/debuglab/found-debug_access.json",
        group="no-driver",
    ),
    "ptrace-hardened": Row(
        "access.attach blocked", "attach", "echo kernel.yama.ptrace_scope=2 >/etc/sysctl.d/99-site.conf"
    ),
    "ptrace-by-hand": Row("", "attach", "cd /etc/sysctl.d; mv 90-ptrace-debuglab.conf 50-site.conf"),
    "perf-raised": Row("access.perf_events drift", "perf", "sysctl -w kernel.perf_event_paranoid=4"),
    "perf-hardened": Row(
        "access.perf_events blocked",
        "perf",
        "echo kernel/perf_event_paranoid = 3 >/etc/sysctl.d/99-site.conf",
    ),
    "perf-by-hand": Row("", "perf", "cd /etc/sysctl.d; mv 90-perf-debuglab.conf 50-site.conf"),
    "perf-by-hand-unsaved": Row(
        "access.perf_events drift",
        "perf",
        "rm /etc/sysctl.d/90-perf-debuglab.conf /var/lib/debuglab/found-debug_access.json\n"
        "echo '\nCONFIG_SECURITY_PERF_EVENTS_RESTRICT=y' >/boot/config-$(sysctl -n kernel.osrelease)",
        group="b",
    ),
    "folder-private": Row(
        "access.temp_folder drift", "folder", "chown alice /tmp/cuda-dbg; chmod 700 /tmp/cuda-dbg"
    ),
    "folder-rule-removed": Row("", "folder", "rm /etc/tmpfiles.d/debuglab.conf"),
    "folder-private-at-boot": Row(
        "access.temp_folder blocked",
        "folder",
        "echo d /tmp/cuda-dbg 0700 root root - >/etc/tmpfiles.d/00-site.conf",
    ),
    "folder-by-hand": Row(
        "", "folder", "cd /etc/tmpfiles.d; rm debuglab.conf; echo d /tmp/cuda-dbg 1777 >site.conf"
    ),
    "setting-edited": Row(
        "access.cuda_gdb_settings drift", "start file", f"sed -i s/stop/ignore/ {_START_FILE}"
    ),
    "setting-overridden": Row(
        "access.cuda_gdb_settings blocked",
        "start file",
        f"echo ' set cuda  api_failures ignore' >>{_START_FILE}",
    ),
    "setting-overridden-from-afar": Row(
        "access.cuda_gdb_settings blocked",
        "start file",
        f"echo set cuda api_failures hide >/home/alice/more; echo source more >>{_START_FILE}",
    ),
    "setting-by-hand": Row("", "start file", f"echo set cuda api_failures stop >{_START_FILE}"),
    "access-unwanted": Row(
        "access.restored drift",
        "[ $(sysctl -n kernel.yama.ptrace_scope) = 1 ]",
        variables={"debug_access_state": "absent"},
        group="other",
    ),
    "records-lost": Row("", "cuda", "rm -r /var/lib/debuglab"),
}

_LOCKS = "/etc/dnf/plugins/versionlock"
_NO_UPGRADE = "dnf check-update >/run/upgrade || true; ! grep -E '^(kmod-)?nvidia' /run/upgrade"
DNF_ROWS = {
    "locks-deleted": Row("driver.hold drift", _NO_UPGRADE, f": >{_LOCKS}.list"),
    "locks-turned-off": Row("driver.hold blocked", _NO_UPGRADE, f"sed -i '/^enabled/s/1/0/' {_LOCKS}.conf"),
    "excluded-by-hand": Row(
        "", _NO_UPGRADE, f": >{_LOCKS}.list; echo 'exclude=*nvidia*' >>/etc/dnf/dnf.conf"
    ),
    "libcuda-deleted": Row(
        "driver.files drift", cuda_gives(1), f"rm {_LIBRARIES}/libcuda.so.5*", unseen=_CUDA
    ),
}

# The conda source needs conda-forge, which test hosts can't reach, so its rows run on this machine.
CONDA_ROWS = {
    "toolkit.folder": ({}, "bin/ptxas"),
    "nsight.folder": ({"cuda_toolkit_managed": False}, "bin/cuobjdump"),
}
